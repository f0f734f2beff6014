"""Where the user's toolchains and settings are on this computer, going by an environment."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tm.stacks.profiles import SettingsFile, Toolchain, profiles
from tm_sandbox.host_paths import real as real


def inside(path: Path, folder: Path) -> bool:
    """Say whether a path lies in a folder, by name or once links are followed."""
    return path.is_relative_to(folder) or real(path).is_relative_to(real(folder))


def mentions(text: str, folder: Path) -> bool:
    """Say whether `text` holds the absolute path of `folder` or of something in it."""
    names = "|".join(re.escape(name) for name in {str(folder), str(real(folder)), folder.as_uri()})
    return re.search(rf"(?:(?<![\w.~}})-])|(?<=-[A-Za-z]))(?:{names})(?![\w.+@-])", text) is not None


def user_home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def search_path(project: Path, environ: Mapping[str, str]) -> list[Path]:
    """List PATH's folders outside the project, so that activating its environment changes nothing."""
    entries = (Path(os.path.normpath(entry)) for entry in environ.get("PATH", os.defpath).split(os.pathsep))
    return [entry for entry in dict.fromkeys(entries) if entry.is_absolute() and not inside(entry, project)]


def toolchain_roots(environ: Mapping[str, str]) -> Iterator[tuple[Toolchain, Path]]:
    """Yield the toolchain folders that exist. A toolchain's first is the one in use."""
    for profile in profiles():
        for toolchain in profile.toolchains:
            for root in _locations(toolchain.variable, toolchain.roots, environ):
                if os.path.isdir(root):
                    yield toolchain, root


def settings_locations(settings: SettingsFile, environ: Mapping[str, str]) -> list[Path]:
    """List where the user's settings file may be, likeliest first."""
    return _locations(settings.variable, settings.sources or [f"{{home}}/{settings.path}"], environ)


def _locations(variable: str | None, templates: list[str], environ: Mapping[str, str]) -> list[Path]:
    home = user_home(environ)
    folders = {
        "home": str(home),
        "config": environ.get("XDG_CONFIG_HOME") or f"{home}/.config",
        "data": environ.get("XDG_DATA_HOME") or f"{home}/.local/share",
    }

    def expand(name: re.Match[str]) -> str:
        # An unset variable stays as written, which leaves the path relative.
        return folders.get(name[1]) or environ.get(name[1]) or name[0]

    named = [f"{{{variable}}}", f"{{{variable.lower()}}}"] if variable else []
    paths = (os.path.normpath(re.sub(r"\{(\w+)\}", expand, template)) for template in named + templates)
    return [Path(path) for path in dict.fromkeys(paths) if os.path.isabs(path)]
