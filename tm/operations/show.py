"""`tm show`: what a version holds, what it left out, and its verdict."""

from dataclasses import dataclass

from tm.changes.compare import ChangedFile, changed_files, what_became_of
from tm.changes.steps import step_files
from tm.model.path_reason import PathReason, reasons
from tm.model.run import Verdict
from tm.model.run_view import RunView
from tm.model.save_point import FOLDER, GitState
from tm.project.project import Project
from tm.project.refs import Refs
from tm.sessions.cause import Cause, cause_of
from tm.store import save_points
from tm.store.reader import Reader
from tm.store.writer import EMPTY_TREE


@dataclass(frozen=True)
class Shown:
    id: str
    verdict: Verdict | None
    time: float
    trigger: str
    note: str
    cause: Cause
    git: GitState
    files: int
    changed: list[ChangedFile]
    """Since the save point before."""
    gaps: list[PathReason]
    left_out: list[PathReason]
    config: dict[str, list[str]]
    plain: dict[str, str]
    run: RunView | None
    paths: list[PathReason]
    """What became of the paths that were asked about."""


def show(project: Project, ref: str, paths: list[str]) -> Shown:
    from tm.verify.history.explaining import standing_run  # It is slow to load.

    version = Refs(project, "show").resolve(ref)
    manifest = version.manifest
    cause = cause_of(project, version)
    previous = save_points.before(project.store, version.point) if version.point else None
    run = standing_run(project, version)
    with Reader(project.store) as reader:
        changed = []
        if previous and version.point:
            changed = step_files(reader, previous, version.point)
        elif version.point:
            changed = changed_files(reader.changes(EMPTY_TREE, manifest.tree), [])
        return Shown(
            id=version.id,
            verdict=run.verdict if run else None,
            time=version.time,
            trigger=manifest.trigger,
            note=cause.note or "",
            cause=cause,
            git=manifest.git,
            files=sum(entry.kind != FOLDER for _, entry in reader.walk(manifest.tree)),
            changed=changed,
            gaps=reasons(manifest.gaps),
            left_out=reasons(manifest.left_out),
            config={path: list(keys) for path, keys in manifest.config.items()},
            plain=manifest.plain,
            run=run,
            paths=[PathReason(path, what_became_of(reader, manifest, path)) for path in paths],
        )
