"""Reading the record: `tm timeline`, `tm show` and `tm log`."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from tm.capture.rules import Rules, secret_files
from tm.model.errors import DamagedError
from tm.model.run import Run, Verdict
from tm.model.save_point import FOLDER, GitState
from tm.operations.cause import Cause, cause_of, label
from tm.operations.project import Project, relink_command
from tm.operations.refs import Refs, manifest_of
from tm.operations.save import Saved
from tm.store import audit, events, runs, save_points
from tm.store.audit import AuditEntry
from tm.store.listing import fate
from tm.store.reader import Change, Reader
from tm.store.writer import EMPTY_TREE


class Row(NamedTuple):
    id: str
    verdict: Verdict | None
    certified: bool
    unconfined: bool
    time: float
    trigger: str
    note: str
    label: str
    gaps: int
    pinned: bool
    flaky: bool
    proposed: bool
    pulled: bool
    identity: str
    """The same on every computer."""


@dataclass(frozen=True)
class Timeline:
    save_points: list[Row]
    total: int
    relink: str | None = None


class PathReason(NamedTuple):
    path: str
    reason: str


@dataclass(frozen=True)
class SaveReport:
    id: str
    created: bool
    note: str
    gaps: list[PathReason]
    left_out: list[PathReason]
    secrets_stored: list[PathReason]
    """Files that look secret and that the store holds all the same; said once, when that comes about."""

    @classmethod
    def of(cls, project: Project, saved: Saved) -> Self:
        point, manifest = saved.point, saved.manifest
        stored = reasons(_secrets_stored(project, saved) if saved.created else {})
        return cls(
            point.id, saved.created, point.note, reasons(manifest.gaps), reasons(manifest.left_out), stored
        )


class ChangedFile(NamedTuple):
    path: str
    status: str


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
    run: Run | None
    paths: list[PathReason]
    """What became of the paths that were asked about."""


@dataclass(frozen=True)
class AuditLog:
    entries: list[AuditEntry]


def reasons(paths: dict[str, str]) -> list[PathReason]:
    return [PathReason(*pair) for pair in sorted(paths.items())]


def changed_file(change: Change) -> ChangedFile:
    return ChangedFile(change.path, "added" if not change.old else "modified" if change.new else "deleted")


def _secrets_stored(project: Project, saved: Saved) -> dict[str, str]:
    previous, picking = save_points.before(project.store, saved.point), Rules(project.settings)
    before, found = previous.tree if previous else EMPTY_TREE, {}
    with suppress(DamagedError), Reader(project.store) as reader:  # The save itself has succeeded.
        for path in secret_files(saved.manifest):
            if previous and reader.entry(before, path):
                found[path] = f"left out from now on, but {previous.id} and those before it keep it"
        for path, old, new in reader.changes(before, saved.point.tree) if project.settings.include else ():
            if new and not old and picking.picks(path) and picking.looks_secret(path, reader.blob(new.oid)):
                found[path] = "capture.include names it, so checks see it too"
    return found


def timeline(project: Project, limit: int | None = None) -> Timeline:
    verdicts = runs.verdicts(project.store, project.check_key)
    points = save_points.newest_first(project.store, proposed=True)
    makers = events.makers(project.store, points[:limit])
    rows = []
    for p in points[:limit]:
        verdict, certified, unconfined = verdicts.get(p.content) or (None, False, False)
        rows.append(
            Row(
                p.id,
                verdict,
                certified,
                unconfined,
                p.time,
                p.trigger,
                p.note,
                label(makers[p.number]) if p.number in makers else p.label,
                p.gaps,
                p.pinned,
                p.flaky,
                p.proposed,
                bool(p.pulled),
                p.commit,
            )
        )
    return Timeline(rows, len(points), None if points else relink_command(project.root))


def show(project: Project, ref: str, paths: list[str]) -> Shown:
    from tm.operations.weakened import with_weakening  # Not for every save and timeline.

    version = Refs(project, "show").resolve(ref)
    manifest = manifest_of(project, version)
    cause = cause_of(project, version)
    previous = save_points.before(project.store, version.point) if version.point else None
    run = runs.standing(project.store, version.content, project.check_key)
    with Reader(project.store) as reader:
        changes = reader.changes(previous.tree if previous else EMPTY_TREE, manifest.tree)
        return Shown(
            id=version.id,
            verdict=run.verdict if run else None,
            time=version.time,
            trigger=manifest.trigger,
            note=cause.note or "",
            cause=cause,
            git=manifest.git,
            files=sum(entry.kind != FOLDER for _, entry in reader.walk(manifest.tree)),
            changed=[changed_file(change) for change in changes] if version.point else [],
            gaps=reasons(manifest.gaps),
            left_out=reasons(manifest.left_out),
            config={path: list(keys) for path, keys in manifest.config.items()},
            plain=manifest.plain,
            run=with_weakening(project, version, run._replace(id=version.id)) if run else None,
            paths=[PathReason(path, fate(reader, manifest, path)) for path in paths],
        )


def log(project: Project, limit: int | None) -> AuditLog:
    return AuditLog(audit.newest_first(project.store, limit))
