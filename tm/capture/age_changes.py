"""Work out a scan's file ages from the last scan's, looking only at the folders that changed."""

from typing import Any

from tm.capture.files import SAVED
from tm.capture.folder_cache import CachedFolder, Seen
from tm.model.ages import Ages
from tm.store import age_layers
from tm.store.writer import Writer


class AgeChanges:
    def __init__(self, before: Ages) -> None:
        self._before = before
        self._recent = dict(before.recent)

    def see(self, prefix: str, before: dict[str, Seen], now: dict[str, Seen]) -> None:
        """Take note of a folder that is not as the last scan left it."""
        for name, old in before.items():
            if (new := now.get(name)) is not old and not (new and new.fate.what == SAVED):
                self._recent.pop(prefix + name, None)
        for name, new in now.items():
            was = before.get(name)
            if new is was or new.fate.what != SAVED:
                continue
            if not was or was.fate.what != SAVED or was.mtime != new.mtime:
                self._recent[prefix + name] = new.mtime

    def finish(self, writer: Writer, folders: dict[str, Any]) -> Ages:
        """Give the ages, once `folders` holds all that the scan has visited."""

        def every_time() -> dict[str, int]:
            return {
                prefix + name: seen.mtime
                for prefix, row in folders.items()
                for name, seen in CachedFolder._make(row).names().items()
                if seen.fate.what == SAVED
            }

        recent = {path: time for path, time in self._recent.items() if path[: path.rfind("/") + 1] in folders}
        return age_layers.updated(writer, self._before._replace(recent=recent), every_time)
