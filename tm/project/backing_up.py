"""Back up what git cannot bring back, and note what it is like, so that its loss is noticed.

A round notes every path and copies the databases. Other files are copied for a short time, and those that
are left are noted as pending. `finish` copies them later, unless they have changed by then.
"""

import io
import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property

from tm.capture import databases, irreplaceable
from tm.capture.made import is_routinely_deleted
from tm.config import preferences
from tm.config.globs import Globs
from tm.model.backup import (
    CONFIG,
    DATABASE,
    FOLDER_OF_MANY,
    MAX_DATABASE_MB,
    MAX_FILE_MB,
    MAX_TOTAL_MB,
    PLAIN,
    Backup,
    Watched,
    WhyNoBackup,
)
from tm.model.errors import ConfigError, TmError
from tm.model.files import read_small
from tm.model.logs import Logger
from tm.model.save_point import EXECUTABLE, FILE, LINK
from tm.project.background import start_in_background
from tm.project.harm import harm_to
from tm.project.project import Project
from tm.project.saving import Saved
from tm.secrets.classifier import Classifier
from tm.secrets.outgoing import Level, Policy
from tm.secrets.redaction import Redactor, holds_quoted_password
from tm.secrets.secret_files import SOURCE_ENDINGS
from tm.store import backups, growth, journal, sqlite_files, watch_list
from tm.store.backups import Backups

log = Logger(__name__)
_WAIT_FOR_LOCK = 20
_LEFT_FREE = 2 << 20
_TICK_NS = 30_000_000
_LONGEST_SEARCHED = 256 << 10
_SETTINGS_ENDINGS = (
    ".yml",
    ".yaml",
    ".toml",
    ".ini",
    ".cfg",
    ".conf",
    ".config",
    ".xml",
    ".properties",
    ".sh",
)
_CODE_ENDINGS = tuple({".json", ".tfvars", *SOURCE_ENDINGS} - {".md", ".rst", ".html"})
"""In these, only a quoted value can be a password."""
_BATCH_SECONDS = 1.0


def back_up(project: Project, saved: Saved, moment: float, *, wait: bool = True) -> None:
    """Copy each such file that has changed since its last backup. `moment` is when the turn began.

    Without `wait`, what does not fit in the first batch is copied in the background.
    """
    store = project.store
    found = irreplaceable.find(project.root, saved.manifest, saved.databases, Globs(project.settings.exclude))
    with _writing(project):
        round_ = _Round(project, saved, moment)
        try:
            watched = round_.run(found.files)
        except TmError as error:  # A full disk or a damaged database must not stop the watching.
            log.debug("not everything was backed up", error=error)
            watched = round_.only_watch(found.files)
        for path in found.too_many[:100]:
            with suppress(OSError):
                status, why_not = os.lstat(f"{project.root}/{path}"), WhyNoBackup.TOO_MANY.value
                watched[path] = Watched(
                    FOLDER_OF_MANY, 0, why_not, [], {}, {}, status.st_ino, status.st_mtime_ns
                )
        missed = [
            path
            for path, each in watched.items()
            if each.what in (DATABASE, CONFIG) or not is_routinely_deleted(path)
        ]
        watch_list.keep(store, moment, watched, missed)
    if any(each.why_not == WhyNoBackup.PENDING for each in watched.values()):
        if wait:
            finish(project)
        else:
            start_in_background(project.home, "hook", "finish-backups", "-C", project.root)


def finish(project: Project) -> None:
    """Copy the pending files. Each batch is committed, and lets go of the lock that a prompt waits for."""
    copier = _Copier(project)
    with project.store.lock("finishing-backups"):
        while _copy_a_batch(project, copier):
            time.sleep(0.05)


def _copy_a_batch(project: Project, copier: "_Copier") -> bool:
    """Copy some pending files, and say whether there were any."""
    with _writing(project):
        watching = watch_list.load(project.store)
        watched = watching.everything() if watching else {}
        pending = [path for path, each in watched.items() if each.why_not == WhyNoBackup.PENDING]
        if not watching or not pending:
            return False
        with Backups(project.store) as kept, kept.transaction():
            newest, deadline = kept.newest(), time.monotonic() + _BATCH_SECONDS
            for path in sorted(pending, key=lambda path: watched[path].size):
                backup = newest.get(path)
                if backup and backup.why_not == WhyNoBackup.PENDING:
                    kept.replace_pending(backup := copier.copy_if_unchanged(kept, backup, watched[path]))
                why_not = backup.why_not if backup else WhyNoBackup.FAILED
                watched[path] = watched[path]._replace(why_not=str(why_not))
                if time.monotonic() > deadline:
                    break
        watch_list.keep(project.store, watching.since, watched, [*watching.sizes, *watching.special])
    return True


@contextmanager
def _writing(project: Project) -> Iterator[None]:
    """Hold the backups' lock, and afterwards keep what was added within the budget."""
    store = project.store
    with store.lock("backups", wait=_WAIT_FOR_LOCK):
        size_before = backups.size(store)
        yield
        if backups.size(store) > budget(project):
            trim(project, budget(project), older_than=0)
        grown = max(backups.size(store) - size_before, 0)
    if growth.add(store, grown):
        start_in_background(project.home, "gc", "--background", "-C", project.root)


def budget(project: Project) -> float:
    """Give the bytes that backups may take: half of the store's budget."""
    try:
        return preferences.load(project.home.path).max_size_mb * 2**20 / 2
    except ConfigError:
        return float("inf")  # Without the user's budget nothing is deleted.


def trim(project: Project, most_bytes: float, *, older_than: float) -> None:
    """Drop outdated backups, except those that `tm undo` needs. The caller holds the backups' lock."""
    if backups.exist(project.store):
        last = journal.last(project.store)
        steps = last.changed.values() if last else ()
        with Backups(project.store) as kept:
            kept.trim(
                most_bytes, older_than, {each.oid for step in steps for each in (step.old, step.new) if each}
            )


def keep_file(kept: Backups, full: str) -> tuple[str, str, int]:
    """Keep the bytes of a file or link as they are. Gives its kind, its id and its permissions."""
    if os.path.islink(full):
        target = os.fsencode(os.readlink(full))
        return LINK, kept.keep_bytes(io.BytesIO(target), len(target)), 0o777
    with open(os.open(full, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        kind = EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE
        return kind, kept.keep_bytes(file, status.st_size), status.st_mode & 0o777


class _Round:
    """One round of backups."""

    def __init__(self, project: Project, saved: Saved, moment: float) -> None:
        self._project = project
        self._level = project.settings.backup
        self._config = saved.manifest.config
        self._blank = Backup("", moment, saved.point.commit)
        last = watch_list.load(project.store)
        self._before = last.everything() if last else {}
        self._room = min(MAX_TOTAL_MB * 2**20, budget(project))
        self._copier = _Copier(project)

    def run(self, paths: list[str]) -> dict[str, Watched]:
        """Back the paths up, databases and small files first, and give what each is like."""
        watched = self._look_at(paths)
        if not watched and not backups.exist(self._project.store):
            return {}
        with Backups(self._project.store) as kept:
            if self._level != "all":
                kept.forget_secrets()
            newest = kept.newest()
            by_size = sorted(watched, key=lambda path: watched[path].size)

            def note(path: str, *, in_time: bool) -> None:
                backup = self._note(kept, path, watched[path], newest.get(path), in_time=in_time)
                watched[path] = watched[path]._replace(why_not=str(backup.why_not))

            with kept.transaction():  # A database in use would have changed before a later copy.
                for path in by_size:
                    if watched[path].what != PLAIN:
                        note(path, in_time=True)
            with kept.transaction():
                deadline = time.monotonic() + _BATCH_SECONDS
                for path in by_size:
                    if watched[path].what == PLAIN:
                        note(path, in_time=time.monotonic() < deadline)
                for path in newest.keys() - watched.keys():
                    if newest[path].why_not != WhyNoBackup.ABSENT:
                        kept.add(self._blank._replace(path=path, why_not=WhyNoBackup.ABSENT))
        return watched

    def only_watch(self, paths: list[str]) -> dict[str, Watched]:
        failed = WhyNoBackup.FAILED.value
        return {path: each._replace(why_not=failed) for path, each in self._look_at(paths).items()}

    def _look_at(self, paths: list[str]) -> dict[str, Watched]:
        found = {}
        for path in paths:
            with suppress(OSError):
                if watched := self._describe(path):
                    found[path] = watched
        return found

    def _describe(self, path: str) -> Watched | None:
        full, before = f"{self._project.root}/{path}", self._before.get(path)
        status = os.lstat(full)
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISLNK(status.st_mode):
            return None
        now = [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
        if before and before.what == PLAIN and before.stamp == now:
            return before
        what, tables = CONFIG if path in self._config else PLAIN, {}
        if databases.is_main(databases.read_header(full)):
            what, now = DATABASE, sqlite_files.stamp_with_logs(full)
            if before and before.stamp == now:
                return before
            with suppress(sqlite_files.UnreadableDatabaseError):
                tables = sqlite_files.survey(full, self._project.store.temporary())
        trusted, keys = now if self._copier.is_settled(now) else [], self._config.get(path, {})
        return Watched(what, status.st_size, "", trusted, tables, keys, status.st_ino, status.st_mtime_ns)

    def _note(self, kept: Backups, path: str, now: Watched, last: Backup | None, *, in_time: bool) -> Backup:
        """Record the present state of a path, unless that is what was recorded last."""
        before = self._before.get(path)
        unchanged = last if before and now.stamp and before.stamp == now.stamp else None
        backup = self._without_copying(path, now, unchanged)
        if in_time and backup.why_not == WhyNoBackup.PENDING:
            backup = self._copier.copy(kept, backup, now)
        if last and last.why_not == WhyNoBackup.PENDING:
            if unchanged:
                backup = backup._replace(time=last.time, commit=last.commit, after_loss=last.after_loss)
                kept.replace_pending(backup)
                return backup
            kept.replace_pending(last := last._replace(why_not=WhyNoBackup.TOO_LATE))
        if not last or not backup.is_same_as(last):
            kept.add(backup)
        return backup

    def _without_copying(self, path: str, now: Watched, unchanged: Backup | None) -> Backup:
        """Give the state of a path as far as it is known without reading it. It is pending if it must be."""
        backup = self._blank._replace(path=path, is_database=now.what == DATABASE)
        if self._level == "none":
            return backup._replace(why_not=WhyNoBackup.SWITCHED_OFF)
        if (now.what == CONFIG or (unchanged and unchanged.is_secret)) and self._level != "all":
            return backup._replace(why_not=WhyNoBackup.SECRET, is_secret=True)
        if now.size > (MAX_DATABASE_MB if now.what == DATABASE else MAX_FILE_MB) * 2**20:
            return backup._replace(why_not=WhyNoBackup.TOO_LARGE)
        if now.size > self._room:
            return backup._replace(why_not=WhyNoBackup.NO_ROOM)
        self._room -= now.size
        if unchanged and unchanged.oid:
            return unchanged
        before = self._before.get(path)
        after_loss = bool(before and harm_to(self._project, path, before, self._config))
        return backup._replace(why_not=WhyNoBackup.PENDING, after_loss=after_loss)


class _Copier:
    """Keeps the bytes of files, unless they are secret."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._started = time.time_ns()
        self._classifier = Classifier(project.settings)

    def is_settled(self, stamps: list[int]) -> bool:
        """A file that changed within the clock's tick could change again and keep its stamp."""
        change_times = stamps[3::4]
        return max(change_times, default=0) < self._started - _TICK_NS

    def copy(self, kept: Backups, pending: Backup, now: Watched) -> Backup:
        """Give what becomes of a pending backup."""
        full = f"{self._project.root}/{pending.path}"
        backup = pending._replace(is_secret=self._is_secret(pending.path, now))
        if backup.is_secret and self._project.settings.backup != "all":
            return backup._replace(why_not=WhyNoBackup.SECRET)
        if not self._fits_on_disk(now.size):
            return backup._replace(why_not=WhyNoBackup.NO_ROOM)
        try:
            kind, oid, mode = self._keep_database(kept, full) if backup.is_database else keep_file(kept, full)
        except OSError as error:
            log.debug("%s is not backed up: %s", pending.path, error)
            return backup._replace(why_not=WhyNoBackup.FAILED)
        return backup._replace(why_not="", kind=kind, oid=oid, mode=mode)

    def copy_if_unchanged(self, kept: Backups, pending: Backup, was: Watched) -> Backup:
        """Copy a file while the turn goes on. Only the bytes that it had when the turn began will do."""

        def is_unchanged() -> bool:
            with suppress(OSError):
                now = os.lstat(f"{self._project.root}/{pending.path}")
                return (now.st_size, now.st_ino, now.st_mtime_ns) == (was.size, was.inode, was.modified)
            return False

        if is_unchanged():
            backup = self.copy(kept, pending, was)
            if is_unchanged():
                return backup
        return pending._replace(why_not=WhyNoBackup.TOO_LATE)

    def _fits_on_disk(self, size: int) -> bool:
        disk = os.statvfs(self._project.store.folder)
        return 2 * size + _LEFT_FREE < disk.f_bavail * disk.f_frsize

    def _is_secret(self, path: str, now: Watched) -> bool:
        """People ignore a file because it holds a password, so ignored files are also judged by that."""
        if now.what != PLAIN:
            return now.what == CONFIG or self._classifier.looks_secret(path, b"")
        data = read_small(f"{self._project.root}/{path}")
        if self._classifier.looks_secret(path, data):
            return True
        if now.size > _LONGEST_SEARCHED or b"\0" in data:
            return False
        text = data.decode(errors="replace")
        if self._policy.refuses_text(text):
            return True
        if path.endswith(_SETTINGS_ENDINGS):
            return Redactor()(text) != text
        return path.endswith(_CODE_ENDINGS) and holds_quoted_password(text)

    @cached_property
    def _policy(self) -> Policy:
        project = self._project
        return Policy(project.root, project.store, project.settings, Level.EXACT)

    def _keep_database(self, kept: Backups, full: str) -> tuple[str, str, int]:
        """Keep one file that has all the committed rows. A database that nobody is writing is that file."""
        before = sqlite_files.stamp_with_logs(full)
        if sqlite_files.is_at_rest(full) and self.is_settled(before):
            result = keep_file(kept, full)
            if sqlite_files.stamp_with_logs(full) == before:
                return result
        store = self._project.store
        with ExitStack() as stack:
            open(copy := store.temporary(), "wb").close()
            stack.callback(os.unlink, copy)
            sqlite_files.copy(full, copy, store.temporary())
            return FILE, keep_file(kept, copy)[1], os.stat(full).st_mode & 0o777
