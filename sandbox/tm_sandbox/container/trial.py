"""Start a container once, to learn that it works and which user in it is the caller."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from tm_sandbox import folders, scratch_folder
from tm_sandbox.container import advice, engine, launch, mounts
from tm_sandbox.container.launch import Setting
from tm_sandbox.protocol import Exited, Job, Unavailable

_SECONDS = 60.0
_ABANDONED = 600.0
# Git refuses a repository that belongs to someone else.
_SCRIPT = "test -O . && : >made || exit; cat /etc/passwd 2>/dev/null; :"


def find_setting(image_name: str | None) -> Setting | Unavailable:
    found = engine.connect()
    if isinstance(found, Unavailable):
        return found
    image = engine.find_image(found, image_name) if image_name else advice.NO_IMAGE_NAMED
    if isinstance(image, Unavailable):
        return image
    # In a rootless engine or a desktop's virtual machine the caller is root. Only trying tells for sure.
    users = [f"{os.geteuid()}:{os.getegid()}", "0:0"]
    problems = []
    for user in dict.fromkeys(reversed(users) if found.is_the_users_own else users):
        try:
            result = _try(Setting(found, image, user))
        except OSError as error:
            return scratch_folder.unprepared(error)
        if isinstance(result, Setting):
            return result
        problems.append(result)
    return problems[0]


def _try(setting: Setting) -> Setting | Unavailable:
    said = bytearray()
    with TemporaryDirectory(dir=_trials()) as folder:
        scratch = Path(folder)
        for name in ("copy", "home", "tmp"):
            (scratch / name).mkdir(0o700)
        argv = ["/bin/sh", "-c", _SCRIPT]
        job = Job(argv, scratch, Path("/run/project"), Path("/"), env={}, network=False, timeout=_SECONDS)
        outcome = launch.run(setting, job, said.extend, Event())
        made = scratch / "copy/made"
        if outcome == Exited(0) and made.exists() and made.stat().st_uid == os.geteuid():
            return replace(setting, passwd=_with_user(bytes(said), setting.user))
    match outcome:
        case Unavailable():
            return outcome
        case Exited():
            return advice.files_not_yours()
        case _:
            return advice.not_started(f"no answer after {_SECONDS:g} s")


def _with_user(passwd: bytes, user: str) -> bytes | None:
    """Node, Java and ssh fail for a user who has no name."""
    uid = user.partition(":")[0].encode()
    if any(line.split(b":")[2:3] == [uid] for line in passwd.splitlines()):
        return None
    return b"\n".join([*passwd.splitlines(), f"tm:x:{user}::{mounts.HOME}:/bin/sh\n".encode()])


def _trials() -> Path:
    """Beside the real runs: an engine in a virtual machine may see those and not the temporary folder."""
    home = Path(os.path.expanduser(os.environ.get("TM_HOME") or "~/.timemachine"))
    home.mkdir(0o700, parents=True, exist_ok=True)
    trials = home / "container-trials"
    trials.mkdir(0o700, exist_ok=True)
    for folder in trials.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED:
                launch.clean_up(folder)
                folders.remove(folder)
    return trials
