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
from tm_sandbox.protocol import Exited, Job, SandboxClient, Unavailable

_SECONDS = 60.0
_ABANDONED = 600.0
# Git refuses a repository that belongs to someone else.
_SCRIPT = "test -O . && : >made || exit; cat /etc/passwd 2>/dev/null; :"


def find_setting(image_name: str | None, client: SandboxClient) -> Setting | Unavailable:
    """Find the engine and the image, and try each user who may be the caller until one works."""
    found = engine.connect()
    if isinstance(found, Unavailable):
        return found
    image = engine.find_image(found, image_name, client) if image_name else advice.no_image_named(client)
    if isinstance(image, Unavailable):
        return image
    # In a rootless engine or a desktop's virtual machine the caller is root. Only trying tells for sure.
    users = [f"{os.geteuid()}:{os.getegid()}", "0:0"]
    problems = []
    for user in dict.fromkeys(reversed(users) if found.is_the_users_own else users):
        try:
            result = _try(Setting(found, image, user, client))
        except OSError as error:
            return scratch_folder.unprepared(error)
        if isinstance(result, Setting):
            return result
        problems.append(result)
    return problems[0]


def _try(setting: Setting) -> Setting | Unavailable:
    """Run one container as the setting's user, and see whether the file that it makes is the caller's."""
    said = bytearray()
    trials = _trials_folder(setting.client.folder) if setting.client.folder else None
    with TemporaryDirectory(dir=trials) as folder:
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
            return advice.files_not_yours(setting.client)
        case _:
            return advice.not_started(f"no answer after {_SECONDS:g} s", setting.client)


def _with_user(passwd: bytes, user: str) -> bytes | None:
    """The password file with a line added for the user, or None if it has one.

    Node, Java and ssh fail for a user who has no name.
    """
    uid = user.partition(":")[0].encode()
    if any(line.split(b":")[2:3] == [uid] for line in passwd.splitlines()):
        return None
    return b"\n".join([*passwd.splitlines(), f"tm:x:{user}::{mounts.HOME}:/bin/sh\n".encode()])


def _trials_folder(client_folder: Path) -> Path:
    """Make the folder for trials, and clear abandoned ones out of it.

    It lies beside the real runs, since an engine in a virtual machine may see those and not /tmp.
    """
    client_folder.mkdir(0o700, parents=True, exist_ok=True)
    trials = client_folder / "container-trials"
    trials.mkdir(0o700, exist_ok=True)
    for folder in trials.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED:
                launch.clean_up(folder)
                folders.remove(folder)
    return trials
