"""The environment of a run: an allow-list, so that a variable nobody thought of stays outside."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from tm.stacks.profiles import any_of, profiles
from tm.verify.world.registry import credential_variables, passed_variables
from tm.verify.world.settings_filter import Filter
from tm.verify.world.this_computer import inside, mentions, search_path, toolchain_roots
from tm_sandbox.protocol import Places

HOST_PATH = re.compile(r"(?:^|[\s=,]|file://)/(?!/)")


def clean_environment(
    environ: Mapping[str, str], *, project: Path, places: Places, host_toolchains: bool, credentials: bool
) -> dict[str, str]:
    inherited = passed_variables(environ)
    if credentials:
        inherited |= credential_variables(environ)
    if host_toolchains:
        inherited |= _toolchain_variables(environ)
    cleaner = Filter(credentials=credentials)
    clean = {}
    for name, original in inherited.items():
        value = cleaner.variable(name, original)
        if value is None or _leads_into(project, value):
            continue
        if host_toolchains or not HOST_PATH.search(value):
            clean[name] = value
    if host_toolchains:
        # An empty PATH would mean the current folder.
        clean["PATH"] = os.pathsep.join(map(str, search_path(project, environ))) or os.defpath
    for profile in profiles():
        for name, template in profile.variables.set.items():
            clean[name] = template.format(
                home=places.home, tmp=places.tmp, copy=places.copy, inherited=clean.get(name, "")
            ).strip()
    return clean


def without(folder: Path, environ: Mapping[str, str], plain: tuple[str, ...]) -> dict[str, str]:
    """Copy an environment without what leads into a folder, as activating its virtual environment does."""
    kept = {
        name: value
        for name, value in environ.items()
        if name in ("HOME", *plain) or not _leads_into(folder, value)
    }
    return kept | {"PATH": os.pathsep.join(map(str, search_path(folder, environ)))}


def _toolchain_variables(environ: Mapping[str, str]) -> dict[str, str]:
    selects = any_of((name for profile in profiles() for name in profile.variables.versions), re.IGNORECASE)
    variables = {name: value for name, value in environ.items() if selects.fullmatch(name)}
    for toolchain, root in toolchain_roots(environ):
        if toolchain.variable and toolchain.exported:
            variables.setdefault(toolchain.variable, str(root))
    return variables


def _leads_into(project: Path, value: str) -> bool:
    return mentions(value, project) or (os.path.isabs(value) and inside(Path(value), project))
