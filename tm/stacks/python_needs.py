"""Which of a Python project's lists of requirements its tests need. Reads files, runs nothing.

A development list mostly holds linters and documentation tools. It is left out only where all that the
tests import is accounted for without it.
"""

import posixpath
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Protocol

_IMPORT = re.compile(
    r"""^[ \t>]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+?)[ \t\r]*(?:[#;]|$))"""
    r"""|\b(?:importorskip|import_module|find_spec|__import__)\(\s*["'](\w+)""",
    re.MULTILINE,
)
_IS_TEST = re.compile(r"(?:^|/)(?:tests?/|testing/|(?:test[^/]*|[^/]*_test|conftest)\.py$)")
_IS_TOOLING = re.compile(
    r"(?:docs?|examples?|scripts?|tools|benchmarks?)/|(?:setup|noxfile|tasks|fabfile)\.py$"
)
_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*((?:[=<>~!]=?\s*[\w.*]+[\s,]*)*)")
_LIST_OF_STRINGS = r"""\s*\[((?:\s*(?:"[^"]*"|'[^']*'),?)*)\s*\](?!\s*\+)"""
_AFFIX = re.compile(r"^(?:python_|py)|_(?:py|python|binary)$")
_INCLUDE = re.compile(r"\s*(?:-r|--requirement)[\s=]*(\S+)")
_SIGNS = {
    "pytest_cov": r"--(?:no-)?cov\b|no_cover",
    "pytest_xdist": r"""[\s"']-n(?:\b|auto|\d)|--numprocesses|--dist\b|xdist_group|worker_id""",
    "httpx": r"\bTestClient\b",
    "httpx2": r"\bTestClient\b",
    "anyio": r"\banyio",
    "syrupy": r"\bsnapshot\b",
    "requests_mock": r"\brequests_mock\b",
    "pyfakefs": r"\bfs\b",
    "time_machine": r"\btime_machine\b",
    **dict.fromkeys(["pytest_sugar", "pytest_watch", "pytest_clarity", "pytest_runner"], r"(?!)"),
}
"""Packages that tests use without importing them, each with the sign of that in the tests or settings."""
_WITH_PYTEST = {"pytest", "_pytest", "pluggy", "_typeshed", "__main__"}
_MODULES = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "djangorestframework": "rest_framework",
    "factory_boy": "factory",
    "pillow": "pil",
    "scikit_learn": "sklearn",
}
"""Well-known packages whose name does not give their module's."""
_MOST_FILES = 3000

Requirements = dict[str, str]
"""Each package's name, with underscores, and the versions that are asked for."""


class Files(Protocol):
    @property
    def files(self) -> list[str]: ...

    def value(self, name: str) -> str | None: ...

    def content(self, file: str, *keys: str) -> object: ...


class PythonNeeds:
    def __init__(self, project: Files) -> None:
        self._project = project

    def facts(self) -> dict[str, Callable[[], str | None]]:
        """Give the facts that recipes may use, besides those that the profiles define."""

        def listed(form: str) -> str | None:
            return ",".join(self._chosen(form)) or None

        return {
            "needs-dev": self._needs_dev,
            "pytest": self._pytest,
            "extras": lambda: listed("extra"),
            "groups": lambda: listed("group"),
            "from-files": lambda: self._project.value("requirements") or listed("requirements"),
        }

    def _chosen(self, form: str) -> list[str]:
        """Name the extras, groups or requirements files to install."""
        test, dev = (self._project.value(f"{kind}-{form}") for kind in ("test", "dev"))
        return [name for name in (test, dev and self._project.value("needs-dev") and dev) if name]

    def _needs_dev(self) -> str | None:
        """Name something that the tests need, and that only a development list may provide."""
        small = self._small | self._test
        only_dev = [name for name in self._dev or {} if name not in small and name != "pytest"]
        tests, source = self._imports
        missing = tests - _modules(small) - _WITH_PYTEST
        used = [name for name in only_dev if self._is_used_unimported(name)]
        if "pytest" in self._test or (self._project.value("test-extra") and not self._test):
            # The project has said what its tests need, and those packages may well bring what is missing.
            return min([*(missing & _modules(only_dev)), *used], default=None)
        if self._dev is None:
            return "a list that is worked out by code"
        missing |= (source - _modules(small)) & _modules(only_dev)
        plugins = [name for name in only_dev if re.search("pytest|^django", name) and name not in _SIGNS]
        return min([*missing, *used, *plugins], default=None)

    def _pytest(self) -> str:
        """Give pytest with the versions that a development list asks for, if nothing else installs it."""
        versions = (self._dev or {}).get("pytest", "")
        is_settled = "pytest" in self._small | self._test or self._project.value("needs-dev")
        return "pytest" if is_settled else f"pytest{versions}"

    def _is_used_unimported(self, name: str) -> bool:
        """Say whether the tests use a package as a plugin, a database driver or a program."""
        if name in _SIGNS:
            return re.search(_SIGNS[name], self._test_text) is not None
        if name.startswith("pytest_"):
            return name.removeprefix("pytest_") in self._test_text.lower()
        return not self._quoted.isdisjoint(_modules([name]))

    @cached_property
    def _test_text(self) -> str:
        """The tests and pytest's settings."""
        settings = [
            self._project.content("pyproject.toml", "tool", "pytest"),
            self._project.content("setup.cfg", "tool:pytest"),
            self._project.content("tox.ini", "pytest"),
        ]
        files = ["pytest.ini", "pytest.toml", *filter(_IS_TEST.search, self._python_files)]
        return "\n".join([str(settings), *map(self._text, files)])

    @cached_property
    def _quoted(self) -> set[str]:
        """The names in `"mypy"`, `"sqlite+aiosqlite:"` and `"ignore::trio.Warning"`."""
        return set(re.findall(r"""["'+:]([a-z]\w+)(?=["':.])""", self._test_text))

    @cached_property
    def _python_files(self) -> list[str]:
        files = [file for file in self._project.files if file.endswith(".py")]
        return sorted(files, key=lambda file: not _IS_TEST.search(file))[:_MOST_FILES]

    @cached_property
    def _imports(self) -> tuple[set[str], set[str]]:
        """The outside modules that the tests import, and those that the rest of the code does."""
        tests, source = set[str](), set[str]()
        own = set(map(str.lower, sys.stdlib_module_names))
        for file in self._python_files:
            own.update(file.removesuffix(".py").lower().split("/"))
            if _IS_TEST.search(file):
                tests.update(_imported(self._text(file)))
            elif not _IS_TOOLING.match(file):
                source.update(_imported(self._text(file)))
        return tests - own, source - own

    @cached_property
    def _small(self) -> Requirements:
        """What the project needs to run."""
        found = _parsed(self._project.content("pyproject.toml", "project", "dependencies"))
        found |= _parsed(self._project.content("setup.cfg", "options", "install_requires"))
        found |= self._poetry("dependencies") | self._in_setup_py(r"install_requires\s*=")
        return found | self._named("requirements", self._file)

    @cached_property
    def _test(self) -> Requirements:
        return self._lists("test")

    @cached_property
    def _dev(self) -> Requirements | None:
        """What the development lists hold, or None if one is worked out by code."""
        found = self._lists("dev")
        found |= _parsed(self._project.content("pyproject.toml", "tool", "uv", "dev-dependencies"))
        found |= self._poetry("dev-dependencies")
        return None if self._project.value("dev-extra") and not self._extra("dev") else found

    def _lists(self, kind: str) -> Requirements:
        return (
            self._named(f"{kind}-extra", self._extra)
            | self._named(f"{kind}-group", self._group)
            | self._named(f"{kind}-requirements", self._file)
            | self._named(f"poetry-{kind}-group", lambda name: self._poetry("group", name, "dependencies"))
        )

    def _named(self, fact: str, read: Callable[[str], Requirements]) -> Requirements:
        return read(name) if (name := self._project.value(fact)) else {}

    def _extra(self, name: str, depth: int = 3) -> Requirements:
        content = self._project.content
        listed = _lines(
            content("pyproject.toml", "project", "optional-dependencies", name)
            or content("pyproject.toml", "tool", "poetry", "extras", name)
            or content("setup.cfg", "options.extras_require", name)
        )
        found = _parsed(listed) or self._in_setup_py(rf"""["']{re.escape(name)}["']\s*:""")
        return found | self._own_extras(listed, depth)

    def _group(self, name: str, depth: int = 3) -> Requirements:
        listed = self._project.content("pyproject.toml", "dependency-groups", name)
        found = _parsed(listed) | self._own_extras(_lines(listed), depth)
        for entry in listed if isinstance(listed, list) and depth else []:
            if isinstance(entry, dict):
                found |= self._group(str(entry.get("include-group")), depth - 1)
        return found

    def _own_extras(self, lines: list[str], depth: int) -> Requirements:
        """Follow requirements such as `shop[crypto]`, in which the project names its own extras."""
        own = _normal(str(self._project.content("pyproject.toml", "project", "name")))
        found: Requirements = {}
        for match in filter(None, map(_REQUIREMENT.match, lines if depth else [])):
            for extra in re.findall(r"[\w.-]+", match[2] or "") if _normal(match[1]) == own else []:
                found |= self._extra(extra, depth - 1)
        return found

    def _file(self, path: str, depth: int = 3) -> Requirements:
        lines = _lines(self._text(path))
        found = _parsed(lines)
        for match in filter(None, map(_INCLUDE.match, lines if depth else [])):
            included = posixpath.normpath(posixpath.join(posixpath.dirname(path), match[1]))
            found |= self._file(included, depth - 1)
        for extras in re.findall(r"^(?:-e\s*)?\.\[(.*?)\]", "\n".join(lines), re.MULTILINE):
            for extra in re.findall(r"[\w.-]+", extras):
                found |= self._extra(extra)
        return found

    def _poetry(self, *keys: str) -> Requirements:
        table = self._project.content("pyproject.toml", "tool", "poetry", *keys)
        if not isinstance(table, dict):
            return {}
        # Poetry's `^7.1` means nothing to pip, but its major version does.
        majors = {name: re.fullmatch(r"(?:[\^~]|==)?(\d+)[\d.*]*", str(table[name])) for name in table}
        return {_normal(name): f"=={major[1]}.*" if major else "" for name, major in majors.items()}

    def _in_setup_py(self, before: str) -> Requirements:
        found = re.search(before + _LIST_OF_STRINGS, self._text("setup.py"))
        return _parsed([text for _, text in re.findall(r"""(["'])(.*?)\1""", found[1])]) if found else {}

    def _text(self, file: str) -> str:
        return str(self._project.content(file) or "") if file in self._known_files else ""

    @cached_property
    def _known_files(self) -> set[str]:
        return set(self._project.files)


def _imported(text: str) -> Iterator[str]:
    for found in _IMPORT.finditer(text):
        for name in (found[1] or found[2] or found[3]).split(","):
            yield from re.findall(r"^\s*(\w+)", name.lower())


def _lines(listed: object) -> list[str]:
    if isinstance(listed, str):
        return listed.splitlines()
    return [line for line in listed if isinstance(line, str)] if isinstance(listed, list) else []


def _parsed(listed: object) -> Requirements:
    """Read a list of requirements. Versions that hold only for some Pythons or systems are left out."""
    matches = filter(None, map(_REQUIREMENT.match, _lines(listed)))
    return {_normal(m[1]): "" if ";" in m.string else re.sub(r"\s", "", m[3]).rstrip(",") for m in matches}


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name.lower())


def _modules(packages: Iterable[str]) -> set[str]:
    """Give the modules that packages of these names probably provide: `yaml` for PyYAML."""
    return {each for name in packages for each in (name, _MODULES.get(name, name), _AFFIX.sub("", name))}
