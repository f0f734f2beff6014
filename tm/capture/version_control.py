"""Recognise what version-control systems other than git keep in a project."""

from collections.abc import Collection

from tm.capture.databases import parts

_NAMES = frozenset(
    {
        *(".jj", ".hg", ".sl", ".svn", ".bzr", "_darcs", ".pijul", "_MTN", ".plastic", "$tf", ".bk"),
        *parts(".fslckout"),
        *parts("_FOSSIL_"),
    }
)


def is_version_control(name: str, inside: Collection[str] = ()) -> bool:
    """Say whether a file or folder belongs to a version-control system.

    Some names are also those of ordinary folders. For them, the names `inside` decide.
    """
    if name == "CVS":
        return "Entries" in inside and ("Root" in inside or "Repository" in inside)
    if name == "RCS":
        return bool(inside) and all(each.endswith(",v") for each in inside)
    if name == "SCCS":
        return bool(inside) and all(each.startswith(("s.", "p.")) for each in inside)
    return name in _NAMES


def may_be_in_version_control(path: str) -> bool:
    """Say whether a path could be a version-control system's own, going by the names in it alone."""
    return any(name in _NAMES or name in ("CVS", "RCS", "SCCS") for name in path.split("/"))
