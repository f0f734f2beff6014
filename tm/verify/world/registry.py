"""The user's package-registry settings, as a run may see them."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from tm.stacks.profiles import SettingsFile, any_of, profiles
from tm.verify.world.settings_filter import Filter
from tm.verify.world.this_computer import real, settings_locations, toolchain_roots

NAMED_PATH = re.compile(
    r"""(?:file://|(?<![\w-])(?:cafile|cainfo|cert|\w*caFilePath|find-links|constraint)["=: ]+)"""
    r"""(/[^\s"'<,]+)""",
    re.IGNORECASE,
)


def home_files(environ: Mapping[str, str], *, credentials: bool) -> dict[str, bytes]:
    """Give the files to write into the run's HOME, by relative path."""
    cleaner = Filter(credentials=credentials)
    files = {settings.path: cleaner.file(content, settings) for settings, content in _user_files(environ)}
    for settings in _all_settings():
        if settings.append:
            files[settings.path] = files.get(settings.path, b"") + settings.append.encode()
        if settings.format == "netrc" and (logins := files.pop(settings.path, None)):
            named = b"\n".join([*files.values(), *map(os.fsencode, passed_variables(environ).values())])
            files[settings.path] = _logins_for(named, logins)
    return {path: content for path, content in files.items() if content}


def system_files(environ: Mapping[str, str]) -> dict[Path, bytes]:
    """Give stand-ins for the settings files in system folders and toolchains that hold credentials."""
    files = {}
    for settings, path, content in _system_files(environ):
        cleaner = Filter(credentials=False)
        stripped = cleaner.file(content, settings)
        if not cleaner.harmless:
            files[real(path)] = stripped
    return files


def credentials(environ: Mapping[str, str]) -> set[str]:
    """Collect every secret value in the package managers' settings files and variables."""
    cleaner = Filter(credentials=True)
    for settings, content in _user_files(environ):
        cleaner.file(content, settings)
    for settings, _, content in _system_files(environ):
        cleaner.file(content, settings)
    for name, value in passed_variables(environ).items():
        cleaner.variable(name, value)
    for value in credential_variables(environ).values():
        cleaner.variable("token", value)
    return cleaner.secrets


def named_paths(environ: Mapping[str, str]) -> list[Path]:
    """List the certificate bundles and local registries that the settings point to."""
    texts = [content.decode() for content in home_files(environ, credentials=False).values()]
    texts += [content.decode(errors="replace") for _, _, content in _system_files(environ)]
    texts += passed_variables(environ).values()
    return [Path(os.path.normpath(unquote(path))) for text in texts for path in NAMED_PATH.findall(text)]


def passed_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Pick the variables on the profiles' allow-list, credentials included."""
    names = (name for profile in profiles() for name in profile.variables.passed + profile.variables.paths)
    allowed = any_of(names, re.IGNORECASE)
    return {name: value for name, value in environ.items() if allowed.fullmatch(name)}


def credential_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Pick the variables that settings take credentials from, as in `_authToken=${WORK_TOKEN}`."""

    def references(*, credentials: bool) -> set[str]:
        text = b"\n".join(home_files(environ, credentials=credentials).values()).decode()
        return set(re.findall(r"\$\{?(?:env\.)?(\w+)", text))

    names = references(credentials=True) - references(credentials=False) - {"HOME", "USER"}
    return {name: environ[name] for name in names if name in environ}


def _logins_for(settings: bytes, netrc: bytes) -> bytes:
    """Keep only the entries of a .netrc whose hosts the registry settings name."""
    words = set(re.findall(rb"[\w.-]+", settings))
    entries = re.split(rb"(?<!\S)(?=machine\s|default\s|macdef\s)", re.sub(rb"(?m)^\s*#.*", b"", netrc))
    return b"".join(
        entry for entry in entries if (host := re.match(rb"machine\s+(\S+)", entry)) and host[1] in words
    )


def _all_settings() -> list[SettingsFile]:
    return [settings for profile in profiles() for settings in profile.settings]


def _user_files(environ: Mapping[str, str]) -> Iterator[tuple[SettingsFile, bytes]]:
    for settings in _all_settings():
        if content := next(filter(None, map(_read, settings_locations(settings, environ))), None):
            yield settings, content


def _system_files(environ: Mapping[str, str]) -> Iterator[tuple[SettingsFile, Path, bytes]]:
    prefixes = {root for _, root in toolchain_roots(environ)}
    prefixes |= {
        Path(entry).parent for entry in environ.get("PATH", "").split(os.pathsep) if entry.startswith("/")
    }
    prefixes = {prefix for prefix in prefixes if os.access(prefix, os.R_OK | os.X_OK)}
    for settings in (each for each in _all_settings() if each.system or each.installed):
        paths = [Path(path) for path in settings.system]
        paths += [
            path for prefix in sorted(prefixes) for glob in settings.installed for path in prefix.glob(glob)
        ]
        for path in paths:
            if (content := _read(path)) and path not in settings_locations(settings, environ):
                yield settings, path, content


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes() if file.is_file() else None
    except OSError:
        return None
