"""tm's own cost for one `tm verify` of a 200-file project."""

from bench import Workspace, report, side_by_side

CHECK = "test -f p0/m0/f0.py"


def measure(base):
    project = Workspace(base, "bubblewrap").fill(200).init(command=CHECK)
    with_tm, bare = side_by_side(
        11, (project.edit, lambda: project.tm("verify")), lambda: project.run("sh", "-c", CHECK)
    )
    report("tm verify above the bare check", with_tm - bare, "s", at_most=0.5)
