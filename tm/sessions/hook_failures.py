"""A hook never troubles the agent with its errors, so they are left where `tm status` finds them."""

import os
import time

from tm.store.home import store_folder

_SHOWN_SECONDS = 86400


def _places(root: str) -> tuple[str, str]:
    """The second serves when the store itself cannot be written."""
    store = store_folder(root)
    elsewhere = f"tm-hook-failure-{os.geteuid()}-{os.path.basename(store)}"
    return os.path.join(store, "hook-failure"), os.path.join("/tmp", elsewhere)


def note(root: str | None, error: BaseException) -> None:
    from tm.secrets.redaction import Redactor

    for path in _places(root) if root else ():
        try:
            with open(
                os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600), "wb"
            ) as file:
                file.write(
                    Redactor()(f"{type(error).__name__}: {error}")
                    .removeprefix("TmError: ")[:500]
                    .encode(errors="replace")
                )
            return
        except OSError:
            continue


def latest(root: str) -> tuple[float, str] | None:
    """When a hook last failed within the past day, and why."""
    found = []
    for path in filter(os.path.isfile, _places(root)):
        status = os.lstat(path)
        if status.st_uid == os.geteuid() and status.st_mtime > time.time() - _SHOWN_SECONDS:
            with open(path, encoding="utf-8", errors="replace") as file:
                found.append((status.st_mtime, file.read(500)))
    return max(found, default=None)
