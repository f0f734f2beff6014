"""Save a database's side files exactly when its main file is saved, whatever git ignores."""

import os
from contextlib import suppress

from tm.capture import databases
from tm.capture.files import GONE, UNREADABLE, Fate, FileReader, left_out
from tm.capture.folder_cache import Stamp, stamp_of
from tm.capture.rules import Action
from tm.model.reasons import Reason, Why
from tm.store import reason_codes

_BUSY = left_out(Reason(Why.DATABASE_BUSY))
_OVERRULED = (Why.IGNORED, Why.ONCE_IGNORED, Why.DEPENDENCIES)


class SideFiles:
    def __init__(self, root: str, files: FileReader) -> None:
        self._root = root
        self._files = files

    def follows_database(self, path: str, action: str, reason: str) -> bool:
        """Say whether a file is a side file whose database decides for it, given the rules' own decision.

        One that git tracks is saved anyway, and one that is excluded or secret never is.
        """
        if action in (Action.TRACKED, Action.CONFIG):
            return False
        if action == Action.LEAVE_OUT and reason_codes.decode(reason).code not in _OVERRULED:
            return False
        full = f"{self._root}/{path}"
        header = databases.read_header(full)
        if databases.is_main(header):
            return False
        main_header = databases.read_header(databases.main_file(full))
        return databases.is_main(main_header) or databases.is_side(path, header)

    def read(
        self, folder: int, path: str, mode: int, main: Action, main_stamp: Stamp | None, known: str | None
    ) -> Fate:
        """Store a side file, or say why not. `main` is what the save has just done with the main file."""
        full = f"{self._root}/{path}"
        if main in (Action.LEAVE_OUT, Action.CONFIG):
            return left_out(Reason(Why.DATABASE_UNSAVED))
        if path.endswith("-shm") or databases.holds_no_rows(full):
            # Merely reading a database changes these, and that must not make a save point.
            fate = left_out(Reason(Why.NO_ROWS))
        else:
            fate = self._files.read(folder, path, mode, main, known, large=True)
        stamp_now = None
        with suppress(OSError):
            stamp_now = stamp_of(os.lstat(databases.main_file(full)))
        # If the main file has changed since it was read, the two may not fit together.
        return fate if stamp_now == main_stamp else _BUSY

    @staticmethod
    def is_lasting(fate: Fate) -> bool:
        """Say whether the next scan may reuse a fate, if no file has changed."""
        return fate not in (_BUSY, UNREADABLE) and fate.what != GONE
