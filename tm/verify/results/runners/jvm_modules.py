"""Where Maven and Gradle put their reports and sources."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tm.verify.results.runners.copy_files import CopyFolder, list_folder, near_the_root, read_text, walk
from tm.verify.results.watching import Watch

_GRADLE_FILES = {"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}
_FIXTURES = ("test", "tests", "testdata", "fixtures", "__fixtures__")
_STACK_FRAME = re.compile(r"(?m)^\s{0,20}at (?:\S{0,200}/)?([\w.$]+)\.[^.(\n]+\(([\w$]+\.\w+):(\d+)\)")


@dataclass
class JvmModule:
    watch: Watch
    folder: CopyFolder

    def report_folders(self) -> Iterator[tuple[str, str]]:
        """Yield each folder that may hold reports, with its Gradle task. Maven's have none."""
        if "pom.xml" in self.folder.files:
            for plugin in ("surefire", "failsafe"):
                yield self._path(f"target/{plugin}-reports"), ""
        if "build" in self.folder.folders:
            for task in list_folder(self.watch, self._path("build/test-results")).folders:
                yield self._path(f"build/test-results/{task}"), task

    def count_suites(self) -> int:
        """Estimate how many report folders a whole run would fill."""
        sets = [name for name in self._source_sets() if re.search("(^t|T)ests?$", name)]
        pom = read_text(self.watch, f"copy/{self._path('pom.xml')}") if sets else ""
        return len(sets) + 1 if "maven-failsafe-plugin" in pom else len(sets)

    def source_of(self, classname: str, file: str = "") -> str:
        """Find the file of a class in this module, or give nothing."""
        *package, name = classname.split(".")
        if not all(part.isidentifier() for part in package):
            return ""
        names = (
            [file]
            if file
            else [f"{name.partition('$')[0]}.{end}" for end in ("java", "kt", "groovy", "scala")]
        )
        for source_set in self._source_sets():
            for language in list_folder(self.watch, self._path(f"src/{source_set}")).folders:
                folder = list_folder(
                    self.watch, self._path("/".join(["src", source_set, language, *package]))
                )
                if found := next((each for each in names if each in folder.files), None):
                    return f"{folder.path}/{found}"
        return ""

    def frames(self, trace: str) -> tuple[str, ...]:
        places = (
            (self.source_of(owner, file), line) for owner, file, line in _STACK_FRAME.findall(trace)[:15]
        )
        return tuple(f"{path}:{line}" for path, line in places if path)[::-1]

    def _source_sets(self) -> list[str]:
        return list_folder(self.watch, self._path("src")).folders

    def _path(self, below: str) -> str:
        return posixpath.join(self.folder.path, below)


def find_modules(watch: Watch) -> Iterator[JvmModule]:
    """Yield each folder of the project's own builds. Builds that tests use as their data are left out."""

    def is_module_path(path: str) -> bool:
        above, name = posixpath.split(path)
        if name in ("src", "target", "build"):
            return _has_build_file(list_folder(watch, path)) or (name == "src" and not above)
        is_test_data = posixpath.basename(above) == "src" and name in ("main", "it", *_FIXTURES)
        return name[0] != "." and name != "node_modules" and not is_test_data

    for top in walk(watch, lambda path: near_the_root(path) and posixpath.basename(path) not in _FIXTURES):
        if _has_build_file(top):
            top.folders.clear()
            yield from (JvmModule(watch, folder) for folder in walk(watch, is_module_path, top.path))


def _has_build_file(folder: CopyFolder) -> bool:
    return "pom.xml" in folder.files or not _GRADLE_FILES.isdisjoint(folder.files)
