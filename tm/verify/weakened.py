"""Notice when a PASS may have been won by changing the tests."""

import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from tm.changes.hunks import hunks_between
from tm.changes.lines import split_lines
from tm.config.globs import Globs
from tm.git import GitError
from tm.model.errors import DamagedError
from tm.model.hunk import Hunk, HunkKind
from tm.model.run import Run, Verdict
from tm.model.run_view import RunView
from tm.model.save_point import SavePoint
from tm.model.settings import Settings
from tm.model.text import count
from tm.project.project import Project
from tm.project.versions import Version
from tm.stacks import profiles
from tm.store import runs, save_points
from tm.store.reader import Reader
from tm.store.store import Store
from tm.verify.reading import tree_of, were_read

_DOCTEST = re.compile(r"^\s*>>> ")
_ASSERTION = re.compile(rb"\bassert|\bexpect[ (]")
_PLAIN_PROGRAMS = (".c", ".cc", ".cpp", ".sh")
_MAY_HOLD_TESTS = (
    *_PLAIN_PROGRAMS,
    *(".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".rb", ".php"),
    *(".h", ".cs", ".swift", ".md", ".rst", ".html"),
)


class Tests:
    """Tells tests from code."""

    def __init__(self, settings: Settings) -> None:
        self._files = Globs(settings.tests or profiles.test_globs())
        words = (word.removeprefix("./") for word in re.findall(r"[\w./-]+", settings.command))
        self._scripts = {word for word in words if re.search(r"test|check|spec|verify|\bci\b", word)}
        self._definitions, self._skips = profiles.test_definitions(), profiles.test_skips()
        self._script_lines = profiles.test_scripts()

    def is_path(self, path: str) -> bool:
        return self._files.match(path)

    def is_file(self, hunk: Hunk) -> bool:
        return any(
            self._files.match(path, hunk.kind == HunkKind.FOLDER)
            for path in (hunk.path, hunk.former_path)
            if path
        )

    def reversal_loses_tests(self, hunk: Hunk) -> bool:
        """Say whether reversing a hunk loses tests, even ones among the code or named in a script."""
        if self.is_file(hunk) or _gain(self._skips, [hunk]) < 0 or _gain(_DOCTEST, [hunk]) > 0:
            return True
        if self._script_changed([hunk]):
            now, before = (
                set(re.findall(rb"[\w./:-]+", b"".join(side))) for side in (hunk.present, hunk.former)
            )
            return before < now and any(re.search(rb"test|spec", word) for word in now - before)
        # Outside a test file, Python's test_connection() is an ordinary function.
        return not hunk.path.endswith(".py") and _gain(self._definitions, [hunk]) > 0

    def weakenings(self, hunks: list[Hunk], *, any_change: bool) -> dict[str, str]:
        """Say by path what happened to tests. Without `any_change`, only what plainly runs fewer."""
        found = {}
        for path in dict.fromkeys(hunk.path for hunk in hunks):
            own = [hunk for hunk in hunks if hunk.path == path]
            kinds, is_test = {hunk.kind for hunk in own}, self.is_file(own[0])
            if is_test and HunkKind.DELETED in kinds:
                found[path] = "deleted"
            elif (skips := _gain(self._skips, own)) > 0:
                found[path] = f"{count(skips, 'skip')} added"
            elif (tests := _gain(self._definitions, own)) < 0 and (is_test or not path.endswith(".py")):
                found[path] = f"{count(-tests, 'test')} removed"
            elif not is_test and self._script_changed(own):
                found[path] = "the test script changed"
            elif HunkKind.ADDED in kinds and (is_test or "/" not in path) and _gain(self._script_lines, own):
                found[path] = "added, and says which tests run"
            elif is_test and HunkKind.RENAMED in kinds and (any_change or not self.is_path(path)):
                found[own[0].former_path] = f"renamed to {path}"
            elif is_test and any_change and not kinds <= {HunkKind.ADDED, HunkKind.FOLDER}:
                found[path] = "changed"
        return found

    def no_longer_run(self, store: Store, before: Run, after: Run) -> list[str]:
        """List the test files that one run read, and that a later one had but never opened."""
        if not before.files_read or not after.files_read:
            return []
        # The trees of trials and overlays last only until the next gc.
        with suppress(DamagedError), Reader(store) as reader:
            then, now = were_read(reader, before.files_read), were_read(reader, after.files_read)
            dropped = (path for path, read in then.items() if read and not now.get(path, True))
            tree = tree_of(before.files_read)
            return [
                path
                for path in dropped
                if path.endswith(_MAY_HOLD_TESTS) and self._holds_tests(reader, tree, path)
            ]
        return []

    def _holds_tests(self, reader: Reader, tree: str, path: str) -> bool:
        """Say whether a file holds tests. For C or a shell script, only its place can tell."""
        entry, placed = reader.entry(tree, path), self.is_path(path)
        data = reader.blob(entry.oid) if entry else b""
        if placed and (path.endswith(_PLAIN_PROGRAMS) or _ASSERTION.search(data)):
            return True
        return (placed or not path.endswith(".py")) and bool(
            _matching(self._definitions, [tuple(split_lines(data))])
        )

    def _script_changed(self, hunks: list[Hunk]) -> bool:
        edits = [hunk for hunk in hunks if hunk.kind == HunkKind.LINES]
        now = _matching(self._script_lines, (hunk.present for hunk in edits))
        before = _matching(self._script_lines, (hunk.former for hunk in edits))
        return now != before or (bool(edits) and edits[0].path in self._scripts)


def _matching(pattern: re.Pattern[str], blocks: Iterable[tuple[bytes, ...]]) -> list[str]:
    lines = (line[:500].decode(errors="replace") for block in blocks for line in block)
    return [line.rstrip(", \r\n") for line in lines if pattern.search(line)]


def _gain(pattern: re.Pattern[str], hunks: list[Hunk]) -> int:
    return len(_matching(pattern, (h.present for h in hunks))) - len(
        _matching(pattern, (h.former for h in hunks))
    )


def with_weakening(
    project: Project, version: Version, run: RunView, *, or_since: SavePoint | None = None
) -> RunView:
    """Compare a PASS with the last version checked before it, if that failed.

    Otherwise with `or_since`: an agent may break a test and skip it before any check has run.
    """
    if run.verdict != Verdict.PASS or run.custom or not version.point:
        return run
    verdicts = runs.verdicts(project.store, project.check_key)
    older = save_points.history(project.store, version.point)
    decided = (p for p in older if p.content != version.content and p.content in verdicts)
    earlier = next((p for p in decided if verdicts[p.content].verdict in (Verdict.PASS, Verdict.FAIL)), None)
    if earlier and verdicts[earlier.content].verdict == Verdict.FAIL:
        return compared_with(project, Version.of_point(project.store, earlier), version, run, any_change=True)
    return (
        compared_with(project, Version.of_point(project.store, or_since), version, run, any_change=False)
        if or_since
        else run
    )


def rewritten_tests(project: Project, before: SavePoint, after: SavePoint) -> list[str]:
    """List the test files that lost lines, and did not merely gain some."""
    tests, hunks = (
        Tests(project.settings),
        _hunks(project, Version.of_point(project.store, before), Version.of_point(project.store, after)),
    )
    return sorted({h.path for h in hunks if h.kind == HunkKind.LINES and h.former and tests.is_file(h)})


def _hunks(project: Project, earlier: Version, version: Version) -> list[Hunk]:
    try:
        return hunks_between(project.store, earlier.manifest, version.manifest)
    except (DamagedError, GitError):  # Damage to the earlier version does not change this one's verdict.
        return []


def compared_with(
    project: Project, earlier: Version, version: Version, run: RunView, *, any_change: bool
) -> RunView:
    tests, before = Tests(project.settings), runs.standing(project.store, earlier.content, project.check_key)
    found = tests.weakenings(_hunks(project, earlier, version), any_change=any_change)
    overlays = overlay_options(found)
    if before and not run.custom and not found:
        found = dict.fromkeys(tests.no_longer_run(project.store, before, run), "no longer run")
    return replace(
        run,
        weakened_tests=tuple(f"{path}: {what}" for path, what in found.items()),
        recheck=f"tm verify {version.id} {overlays} --overlay-from {earlier.id}" if overlays else None,
    )


def overlay_options(paths: Iterable[str]) -> str:
    return " ".join(f"--overlay {shlex.quote(path)}" for path in paths)
