"""Choose a format, and write a replay in it."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass

from tm.export import documents
from tm.export.page import as_html
from tm.model.errors import TmError, UsageError
from tm.operations.sharing.replay import Replay, is_earlier_export, remember_export
from tm.project.project import Project

DOCUMENTS: dict[str, Callable[[Replay], str]] = {
    "text": documents.as_text,
    "markdown": documents.as_markdown,
    "html": as_html,
    "json": documents.as_json,
}
VIDEOS = ("gif", "mp4")
_ALIASES = {"txt": "text", "md": "markdown", "htm": "html"}


@dataclass(frozen=True)
class Exported:
    path: str | None
    format: str
    content: str | None = None
    """The document itself, if no file was written."""


def choose(name: str | None, out: str | None) -> str:
    given = (name or os.path.splitext(out or "")[1].removeprefix(".") or "markdown").lower()
    if (chosen := _ALIASES.get(given, given)) not in (*DOCUMENTS, *VIDEOS):
        raise UsageError(
            f"There is no export format {given!r}.", f"Give --format {'|'.join((*DOCUMENTS, *VIDEOS))}."
        )
    return chosen


def export(
    project: Project,
    replay: Replay,
    kind: str,
    path: str | None,
    force: bool,
    progress: Callable[[int, int], None],
) -> Exported:
    """Write the replay. With no path a document is returned, and a video goes to a temporary folder."""
    if not replay.steps:
        raise TmError(
            "There is nothing to export yet.", "tm save makes a save point; tm demo --dir shows an example."
        )
    if not path and kind in DOCUMENTS:
        return Exported(None, kind, DOCUMENTS[kind](replay))
    path = path or temporary_file(kind)
    if os.path.isfile(path) or not os.path.exists(path):  # A pipe such as /dev/stdout has no real path.
        path = os.path.realpath(path)
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path)):
        raise UsageError(f"{path} is a folder, or is in one that does not exist.")
    if os.path.isfile(path) and os.path.getsize(path) and not force and not is_earlier_export(project, path):
        raise UsageError(f"{path} exists, and is not an export of tm's.", "Name a new file, or add --force.")
    if kind in DOCUMENTS:
        text = DOCUMENTS[kind](replay)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    else:
        _write_video(replay, kind, path, progress)
    remember_export(project, path)
    return Exported(path, kind)


def temporary_file(kind: str) -> str:
    """Name a file outside the project, where it will not be saved and searched like any change."""
    return os.path.join(tempfile.mkdtemp(prefix="tm-export-"), f"replay.{kind}")


def _write_video(replay: Replay, kind: str, path: str, progress: Callable[[int, int], None]) -> None:
    try:
        from tm.export import video
    except ModuleNotFoundError:
        raise TmError(
            f"{kind} needs the video extra.", "Install tm again with it: pip install '.[video]'"
        ) from None
    (video.write_gif if kind == "gif" else video.write_mp4)(replay, path, progress)
