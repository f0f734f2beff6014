"""A commit as the project's folder would hold it, for restoring one."""

from tm import git
from tm.git import Git
from tm.model.save_point import LINK, Manifest
from tm.operations.project import Project
from tm.store.listing import Listing, Replacement, derive
from tm.store.reader import Reader


def as_checked_out(project: Project, commit: Manifest, present: Manifest) -> Manifest:
    """Git records no permissions but one bit, no empty folders, and line ends as normalised: those stay
    as they are now."""
    top, git_dir = git.enclosing(project.root) or ("", "")
    rows = Git(git_dir, top, cwd=project.root).ask("ls-files", "-z", "--eol").split("\0")
    converted = {row.partition("\t")[2] for row in rows if row.split()[:2] == ["i/lf", "w/crlf"]}
    files: dict[str, Replacement | None] = {}
    with Reader(project.store) as reader:
        now, then = Listing(reader, present), Listing(reader, commit)
        modes = {}
        for path, mode in present.modes.items():
            kinds = [entry.kind if (entry := side.file(path)) else None for side in (now, then)]
            if kinds[0] == kinds[1]:
                modes[path] = mode
        commit = commit._replace(usual_modes=present.usual_modes, modes=modes)
        for path in converted:
            if (entry := then.file(path)) and entry.kind != LINK:
                data = reader.blob(entry.oid).replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
                files[path] = entry.kind, data, commit.mode(path, entry.kind)
    return derive(project.store, commit, files, present.empty_folders)
