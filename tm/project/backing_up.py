"""Back up what git cannot bring back, and note what it is like, so that its loss is noticed."""

import io
import os
import stat
import time
from contextlib import ExitStack, suppress
from functools import cached_property

from tm.capture import databases, irreplaceable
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
from tm.secrets.redaction import Redactor
from tm.store import backups, growth, journal, sqlite_files, watch_list
from tm.store.backups import Backups

log = Logger(__name__)
_WAIT_FOR_LOCK = 20
_LEFT_FREE = 2 << 20
_TICK_NS = 30_000_000
_LONGEST_SEARCHED = 256 << 10
_SETTINGS_ENDINGS = (".yml", ".yaml", ".json", ".toml", ".ini", ".cfg", ".conf", ".properties", ".tfvars")


def back_up(project: Project, saved: Saved, moment: float) -> None:
    """Copy each such file that has changed since its last backup. `moment` is when the turn began."""
    store, size_before = project.store, backups.size(project.store)
    found = irreplaceable.find(project.root, saved.manifest, saved.databases, Globs(project.settings.exclude))
    with store.lock("backups", wait=_WAIT_FOR_LOCK):
        copier = _Copier(project, saved, moment)
        try:
            watched = copier.run(found.files)
        except TmError as error:  # A full disk or a damaged database must not stop the watching.
            log.debug("nothing was backed up", error=error)
            watched = copier.only_watch(found.files)
        too_many = Watched(FOLDER_OF_MANY, 0, WhyNoBackup.TOO_MANY.value, [], {}, {})
        watched |= dict.fromkeys(found.too_many[:100], too_many)
        ordinary = {path: each for path, each in watched.items() if each.what == PLAIN}
        special = {path: each for path, each in watched.items() if each.what != PLAIN}
        watch_list.keep(store, moment, ordinary, special)
        if backups.size(store) > budget(project):
            trim(project, budget(project), older_than=0)
    if growth.add(store, max(backups.size(store) - size_before, 0)):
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


class _Copier:
    """One round of backups."""

    def __init__(self, project: Project, saved: Saved, moment: float) -> None:
        self._project = project
        self._level = project.settings.backup
        self._config = saved.manifest.config
        self._blank = Backup("", moment, saved.point.commit)
        last = watch_list.load(project.store)
        self._before = last.everything() if last else {}
        self._started = time.time_ns()
        self._room = min(MAX_TOTAL_MB * 2**20, budget(project))
        self._classifier = Classifier(project.settings)

    def run(self, paths: list[str]) -> dict[str, Watched]:
        """Back the paths up, databases and small files first, and give what each is like."""
        watched = self._look_at(paths)
        if not watched and not backups.exist(self._project.store):
            return {}
        with Backups(self._project.store) as kept:
            if self._level != "all":
                kept.forget_secrets()
            with kept.transaction():
                newest = kept.newest()
                for path in sorted(
                    watched, key=lambda path: (watched[path].what == PLAIN, watched[path].size)
                ):
                    backup = self._back_up(kept, path, watched[path], newest.get(path))
                    watched[path] = watched[path]._replace(why_not=str(backup.why_not))
                    if path not in newest or not backup.is_same_as(newest[path]):
                        kept.add(backup)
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
        return Watched(
            what, status.st_size, "", now if self._is_settled(now) else [], tables, self._config.get(path, {})
        )

    def _is_settled(self, stamps: list[int]) -> bool:
        """A file that changed within the clock's tick could change again and keep its stamp."""
        change_times = stamps[3::4]
        return max(change_times, default=0) < self._started - _TICK_NS

    def _back_up(self, kept: Backups, path: str, now: Watched, last: Backup | None) -> Backup:
        """Give the present state of a path, keeping its bytes unless there is a reason not to."""
        before = self._before.get(path)
        unchanged = last if before and now.stamp and before.stamp == now.stamp else None
        is_known = unchanged and (unchanged.oid or unchanged.is_secret)
        backup = self._blank._replace(path=path, is_database=now.what == DATABASE)
        if self._level == "none":
            return backup._replace(why_not=WhyNoBackup.SWITCHED_OFF)
        backup = backup._replace(
            is_secret=unchanged.is_secret if unchanged and is_known else self._is_secret(path, now)
        )
        if why_not := self._why_not(now, is_secret=backup.is_secret):
            return backup._replace(why_not=why_not)
        self._room -= now.size
        if unchanged and unchanged.oid:
            return unchanged
        if not self._fits_on_disk(now.size):
            return backup._replace(why_not=WhyNoBackup.NO_ROOM)
        full = f"{self._project.root}/{path}"
        try:
            kind, oid, mode = self._keep_database(kept, full) if backup.is_database else keep_file(kept, full)
        except OSError as error:
            log.debug("%s is not backed up: %s", path, error)
            return backup._replace(why_not=WhyNoBackup.FAILED)
        after_loss = bool(before and harm_to(self._project, path, before, self._config))
        return backup._replace(kind=kind, oid=oid, mode=mode, after_loss=after_loss)

    def _why_not(self, now: Watched, *, is_secret: bool) -> WhyNoBackup | None:
        if is_secret and self._level != "all":
            return WhyNoBackup.SECRET
        if now.size > (MAX_DATABASE_MB if now.what == DATABASE else MAX_FILE_MB) * 2**20:
            return WhyNoBackup.TOO_LARGE
        return WhyNoBackup.NO_ROOM if now.size > self._room else None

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
        return self._policy.refuses_text(text) or (
            path.endswith(_SETTINGS_ENDINGS) and Redactor()(text) != text
        )

    @cached_property
    def _policy(self) -> Policy:
        project = self._project
        return Policy(project.root, project.store, project.settings, Level.EXACT)

    def _keep_database(self, kept: Backups, full: str) -> tuple[str, str, int]:
        """Keep one file that has all the committed rows. A database that nobody is writing is that file."""
        before = sqlite_files.stamp_with_logs(full)
        if sqlite_files.is_at_rest(full) and self._is_settled(before):
            result = keep_file(kept, full)
            if sqlite_files.stamp_with_logs(full) == before:
                return result
        store = self._project.store
        with ExitStack() as stack:
            open(copy := store.temporary(), "wb").close()
            stack.callback(os.unlink, copy)
            sqlite_files.copy(full, copy, store.temporary())
            return FILE, keep_file(kept, copy)[1], os.stat(full).st_mode & 0o777
