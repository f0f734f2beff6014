"""A hook never troubles the agent with its errors, so they are left where `tm status` finds them."""

import os
import time
from collections.abc import Mapping
from typing import NamedTuple

from tm.model.logs import Logger
from tm.store.home import Home

log = Logger(__name__)
_SHOWN_SECONDS = 86400
_LONGEST_SUMMARY = 500


class HookFailure(NamedTuple):
    time: float
    summary: str
    path: str
    """The file that holds the traceback."""


def _places(root: str, environ: Mapping[str, str]) -> tuple[str, str]:
    """Give the file in the store, and one that serves when the store cannot be written."""
    store = Home(environ).store_folder(root)
    elsewhere = f"tm-hook-failure-{os.geteuid()}-{os.path.basename(store)}"
    return os.path.join(store, "hook-failure"), os.path.join("/tmp", elsewhere)


def note(root: str | None, environ: Mapping[str, str], error: BaseException) -> None:
    """Keep an error: a summary on the first line, and then its traceback."""
    import traceback

    from tm.secrets.redaction import Redactor

    log.debug("the hook failed", error=error)
    redact = Redactor()
    summary = redact(f"{type(error).__name__}: {error}").removeprefix("TmError: ")
    text = " ".join(summary.split())[:_LONGEST_SUMMARY] + "\n\n"
    text += redact.clipped("".join(traceback.format_exception(error)), 20_000, 2000)
    for path in _places(root, environ) if root else ():
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600)
            with open(descriptor, "w", encoding="utf-8", errors="replace") as file:
                file.write(text)
            return
        except OSError:
            continue


def latest(root: str, environ: Mapping[str, str]) -> HookFailure | None:
    """Give the last failure of a hook within the past day."""
    found = []
    for path in filter(os.path.isfile, _places(root, environ)):
        status = os.lstat(path)
        if status.st_uid == os.geteuid() and status.st_mtime > time.time() - _SHOWN_SECONDS:
            with open(path, encoding="utf-8", errors="replace") as file:
                found.append(HookFailure(status.st_mtime, file.readline(_LONGEST_SUMMARY).strip(), path))
    return max(found, default=None)
