"""Recognise, among ignored files, what a tool can make again and what nobody would miss."""

import os
import re

from tm.capture.databases import read_header
from tm.capture.rules import RESTORE_PREFIX

_SURELY_MADE = frozenset(
    {
        *("node_modules", "bower_components", "jspm_packages", "site-packages", "DerivedData", "_build"),
        *("storybook-static", "htmlcov", "playwright-report", "__pycache__", "__pypackages__", "staticfiles"),
        *(".next", ".nuxt", ".output", ".svelte-kit", ".astro", ".angular", ".vite", ".turbo", ".expo"),
        *(".nx", ".venv", ".tox", ".nox", ".eggs", ".hypothesis", ".nyc_output", ".ipynb_checkpoints"),
        *(".docusaurus", ".yarn", ".pnpm-store", ".gradle", ".terraform", ".dart_tool", ".build"),
        *(".direnv", ".git"),
    }
)
_OFTEN_MADE = frozenset(
    {
        "vendor",
        "Pods",
        "venv",
        "build",
        "dist",
        "out",
        "obj",
        "bin",
        "target",
        "cache",
        "coverage",
        "test-results",
    }
)
"""People give these names to folders of data too."""
_FRAMEWORKS_OWN = ("/tmp/cache", "/var/cache", "/bootstrap/cache", "/framework/cache", "/public/build")
_BUILD_FILES = (
    *("package.json", "composer.json", "Cargo.toml", "go.mod", "Gemfile", "Podfile", "pom.xml", ".gradle"),
    *(".gradle.kts", "pyproject.toml", "setup.py", "Makefile", "CMakeLists.txt", ".csproj", ".fsproj"),
)
_MADE_FILE_ENDINGS = (
    *(".pyc", ".pyo", ".o", ".a", ".so", ".dylib", ".class", ".tsbuildinfo", ".pid", ".swp", ".swo"),
    *(".DS_Store", "Thumbs.db", ".coverage", ".eslintcache", ".stylelintcache", ".prettiercache", ".cache"),
)
_OBJECT_HEADERS = (b"\x4c\x01", b"\x64\x86", b"\x64\xaa", b"\0\0\xff\xff", b"\x7fELF")
_HASH = r"[.-](?=[\w-]{0,63}[\dA-Z])(?:[\w-]{8}|[\da-f]{8,64})"
_ROUTINE = (
    r"(?:^|/)(?:logs?|te?mp|storage/framework)(?:/|$)|\.(?:log(?:\.[\d-]+)?(?:\.gz)?|tmp)$"
    rf"|{_HASH}(?:\.chunk|\.min)?\.(?:m?js|css)(?:\.map|\.gz|\.br)?$"
    rf"|(?:^|/)(?:public|static)/(?:assets|packs)/.*{_HASH}\.\w+(?:\.gz|\.br)?$"
)


def is_surely_made(name: str) -> bool:
    """Say whether a folder of this name is a tool's, wherever it lies."""
    is_hidden_cache = name.startswith(".") and name.endswith("cache")
    return (
        name in _SURELY_MADE
        or is_hidden_cache
        or name.endswith(".egg-info")
        or name.startswith("cmake-build-")
    )


def is_made_folder(root: str, path: str, rule: str) -> bool:
    """Say whether a folder is a tool's. `rule` is the pattern that ignores it or its folder.

    A name such as `out` counts at the top of the project, beside a build file, or where the rule names it.
    """
    parent, _, name = path.rpartition("/")
    if is_surely_made(name) or f"/{path}".endswith(_FRAMEWORKS_OWN):
        return True
    if name not in _OFTEN_MADE and not name.endswith((".cache", "-cache", "_cache")):
        return False
    if not parent or name in rule.split("/"):
        return True
    try:
        neighbours = os.listdir(f"{root}/{parent}")
    except OSError:
        return False
    return any(each.endswith(_BUILD_FILES) for each in neighbours)


def is_made_file(root: str, path: str) -> bool:
    name = os.path.basename(path)
    if name.endswith(".obj"):  # A compiler's output, or a 3D model.
        return (read_header(f"{root}/{path}") or b"").startswith(_OBJECT_HEADERS)
    return name.endswith(_MADE_FILE_ENDINGS) or name.startswith((RESTORE_PREFIX, ".coverage."))


def is_routinely_deleted(path: str) -> bool:
    """Say whether a path is a log, a temporary file, or a bundler's output with a hash in its name."""
    return bool(re.search(_ROUTINE, path))
