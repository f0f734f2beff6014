"""Save points, and the manifest that describes one version of the project."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tm.model.ages import UNRECORDED, Ages
from tm.model.reasons import Reason, Why

FILE, EXECUTABLE, LINK, FOLDER = "100644", "100755", "120000", "40000"
USUAL_MODES = {FILE: 0o644, EXECUTABLE: 0o755, FOLDER: 0o755}
MANIFEST_FORMAT = 2


class Entry(NamedTuple):
    """One name in a git tree."""

    kind: str
    oid: str


class Tag(NamedTuple):
    name: str
    distance: int
    """How many commits have been made since the tag."""
    annotated: bool


class GitState(NamedTuple):
    head: str = ""
    branch: str = ""
    tags: tuple[Tag, ...] = ()
    """The nearest tag, the nearest with a digit in it and the nearest annotated one, where they differ."""

    @classmethod
    def from_plain(cls, head: str, branch: str, tags: Iterable[Sequence[Any]]) -> "GitState":
        return cls(head, branch, tuple(map(Tag._make, tags)))


class Manifest(NamedTuple):
    """Paths are relative to the project, with `/`, and hold undecodable bytes as surrogates."""

    tree: str
    usual_modes: dict[str, int]
    """The commonest permissions of each kind of entry."""
    modes: dict[str, int]
    """Permissions that differ from the usual."""
    empty_folders: list[str]
    gaps: dict[str, Reason]
    """Paths that should have been saved and could not be."""
    config: dict[str, dict[str, str]]
    """Config file to key to keyed fingerprint."""
    plain: dict[str, str]
    left_out: dict[str, Reason]
    """Paths that were not saved, on purpose."""
    time: float
    trigger: str
    git: GitState
    format: int = 1
    """Format 1 saved the folders of version-control systems other than git as if they were the project's."""
    ages: Ages = UNRECORDED

    def mode(self, path: str, kind: str) -> int:
        """Give the permissions of a file or folder."""
        return self.modes.get(path, self.usual_modes.get(kind, 0o777))

    def left_out_for(self, *codes: Why) -> list[str]:
        """List the paths that were left out for one of these reasons."""
        return [path for path, why in self.left_out.items() if why.code in codes]

    def why_unsaved(self, path: str) -> Reason | None:
        """Give the reason why a path, or a folder that holds it, was left out or is a gap."""
        reasons = (self.gaps.get(p) or self.left_out.get(p) for p in (path, *parents(path), "."))
        return next(filter(None, reasons), None)


class SavePoint(NamedTuple):
    number: int
    commit: str
    tree: str
    content: str
    """Equal for two versions exactly when nothing changed between them."""
    time: float
    trigger: str
    note: str
    """The user's own words."""
    label: str
    """What tm knows of why it was made."""
    gaps: int
    proposed: bool
    """A rescue's result that the folder has never been: outside `latest` and searches."""
    pinned: bool
    flaky: bool
    pulled: float
    """When it arrived from elsewhere; 0 if it was made here."""

    @property
    def id(self) -> str:
        return f"sp-{self.number}"


def parents(path: str) -> list[str]:
    """List the folders that hold a path, outermost first."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


def within(path: str, folder: str) -> bool:
    """Say whether a path is this folder or lies in it. The empty name is the whole project."""
    return not folder or path == folder or path.startswith(folder + "/")


class Commit(NamedTuple):
    sha: str
    parents: tuple[str, ...]
    time: float
    subject: str
