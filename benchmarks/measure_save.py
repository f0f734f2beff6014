"""Saving and going back at 200, 10,000 and 100,000 files."""

from bench import Workspace, report, side_by_side


def measure(base):
    small = Workspace(base, "small").fill(200).configure()
    small.tm("save")
    costs = {files: at_size(base, small, files) for files in (10_000, 100_000)}
    for index, what in enumerate(("time", "memory")):
        growth = costs[100_000][index] / costs[10_000][index]
        report(f"{what} of a save, 100,000 against 10,000 files", growth, "times", at_most=10)


def at_size(base, small, files):
    project = Workspace(base, str(files)).fill(files).configure()
    memory = project.peak_megabytes("save")
    report(f"first save of {files:,} files, peak memory", memory, "MB", at_most=150)
    project.tm("save")
    save_small, save, git, goto = side_by_side(
        7,
        (small.edit, lambda: small.tm("save")),
        (project.edit, lambda: project.tm("save")),
        (project.edit, project.git_snapshot),
        (project.edit, lambda: project.tm("goto", "1")),
    )
    detail = f"(200 files: {save_small:.3f} s, git: {git:.3f} s)"
    report(f"save of one change in {files:,} files", save, "s", at_most=save_small + 3 * git, detail=detail)
    report(f"goto of one change in {files:,} files", goto / save, "times a save", at_most=3)
    project.edit()
    report(f"that save, peak memory at {files:,} files", project.peak_megabytes("save"), "MB", at_most=150)
    return save, memory
