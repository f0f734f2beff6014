"""Find how a check would reach the live project when its copy lies at another path."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tm.stacks.profiles import any_of, profiles
from tm.verify.world.this_computer import inside, mentions, real, search_path, toolchain_roots

PACKAGE_FOLDERS = ("lib/python*/site-packages", "lib/python*/dist-packages")
PATH_FILES = ("*.pth", "*.egg-link")
ASSIGNMENTS = re.compile(r"^(?:\w+=\S* +)*")
ACTIVATES_OWN = re.compile(r"(?:\.|source) +[\w.][^\s$]*/bin/activate$")
NEEDS_NO_PATH = re.compile(r"(?:cd|echo|export|set|true|test|mkdir)(?: |$)|(?:\./)?[\w.-]*env[\w.-]*/bin/|$")


def live_source(project: Path, environ: Mapping[str, str], command: str) -> str | None:
    """Say how a check could reach the live project, if it could. Any program on PATH may be called."""
    if mentions(command, project):
        return f"The check names the live project's path, {project}."
    if _keeps_to_own_environment(command):
        return None
    folders = search_path(project, environ)
    prefixes = [folder.parent for folder in folders]
    live = os.path.join(real(project), "")
    targets = {link: os.path.realpath(link) for link in _links(folders)}
    for link, target in targets.items():
        if target.startswith(live):
            return f"{link} is on PATH and links into the live project."
    prefixes += [Path(folder).parent for folder in sorted(set(map(os.path.dirname, targets.values())))]
    for toolchain, root in toolchain_roots(environ):
        if root / "shims" in folders:
            prefixes += [prefix for glob in toolchain.shimmed for prefix in root.glob(glob)]
    for prefix in dict.fromkeys(prefixes):
        if not inside(prefix, project) and (record := _editable_install(prefix, project)):
            return f"An environment on PATH has an editable install of the live project ({record})."
    return None


def _keeps_to_own_environment(command: str) -> bool:
    own = any_of(pattern for profile in profiles() for pattern in profile.own_environment)
    for part in re.split(r"&&|\|\||[;|\n]", command):
        step = ASSIGNMENTS.sub("", part.strip())
        if ACTIVATES_OWN.match(step):
            return True
        if not own.match(step) and not NEEDS_NO_PATH.match(step):
            return False
    return True


def _links(folders: list[Path]) -> Iterator[str]:
    for folder in dict.fromkeys(map(real, folders)):
        try:
            yield from sorted(entry.path for entry in os.scandir(folder) if entry.is_symlink())
        except OSError:
            continue


def _editable_install(prefix: Path, project: Path) -> Path | None:
    if not os.access(prefix, os.R_OK | os.X_OK):
        return None
    for packages in (folder for glob in PACKAGE_FOLDERS for folder in prefix.glob(glob)):
        for record in (file for glob in PATH_FILES for file in packages.glob(glob)):
            if mentions(_text(record), project):
                return record
        # Import hooks keep the path in code of their own, but every installer records the origin here.
        for record in packages.glob("*.dist-info/direct_url.json"):
            origin = _text(record)
            if re.search(r'"editable": *true', origin) and mentions(origin, project):
                return record.parent
    return None


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""
