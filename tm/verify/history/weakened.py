"""Find the evidence that a version's tests ask less than an earlier version's did.

A lost test shows in the reports. A rewritten one shows when the earlier tests are run on the new code.
"""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import islice

from tm.changes.hunks import hunks_between, reversed_in
from tm.git import GitError
from tm.model.errors import DamagedError, TmError
from tm.model.hunk import Hunk, HunkKind
from tm.model.run import Effort, Run, Verdict
from tm.model.tests import TestResult, TestStatus
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.search.goal import failed_tests, results_of
from tm.stacks import profiles
from tm.store import reports, state
from tm.store.reader import Reader
from tm.store.state import Weakening
from tm.verify.checks import Checks
from tm.verify.history.comparing import lost_tests
from tm.verify.history.recognising import Tests
from tm.verify.history.records import Checked
from tm.verify.history.renames import text_of
from tm.verify.log import last_lines

_MOST_FOR_A_VERSION = 50
_MOST_KEPT = 500
_MOST_LINES_PAIRED = 1000
_MOST_RESTORED = 3


def changes_to_tests(project: Project, before: Version, now: Checked) -> list[Hunk]:
    """List the hunks that changed the tests in a way that could make them ask less."""
    tests = _tests_of(project, now.run)
    about_tests = [hunk for hunk in _hunks(project, before, now.version) if _is_about_tests(tests, hunk)]
    return _asking_less(project, tests, now.version, about_tests)


def _asking_less(project: Project, tests: Tests, version: Version, hunks: list[Hunk]) -> list[Hunk]:
    with Reader(project.store) as reader:
        text = cache(lambda path: text_of(reader, version, path))
        return [hunk for hunk in hunks if tests.may_ask_less(hunk) or tests.redefines(hunk, text)]


def look_for_weakening(project: Project, checks: Checks, then: Checked, now: Checked) -> list[Weakening]:
    """Compare a version's tests with an earlier version's, and record what is found."""
    lost = _lost_in_words(project, then, now)
    is_comparable = now.run.verdict == Verdict.PASS or (now.run.verdict == Verdict.FAIL and now.run.tests)
    paths, failures = _rewritten(project, checks, then, now) if is_comparable else ([], {})
    found = [(words, id, paths) for id, words in lost.items()]
    found += [(f"{name}: {what}", "", paths) for name, what in failures.items() if name not in lost]
    content = now.version.content
    kept = [Weakening(content, then.version.id, time.time(), *each) for each in found[:_MOST_FOR_A_VERSION]]
    with project.store.db.transaction():
        others = [each for each in state.WEAKENINGS.get(project.store) if each.content != content]
        state.WEAKENINGS.put(project.store, [*others, *kept][-_MOST_KEPT:])
    return kept


def _lost_in_words(project: Project, then: Checked, now: Checked) -> dict[str, str]:
    """Say of each lost test what became of it. With no reports, a deleted test file is all that shows."""
    if then.run.tests:
        results, lost = results_of(now.run), lost_tests(project.store, then, now)
        return {id: f"{id}: {'skipped' if id in results else 'no longer run'}" for id in lost}
    deleted = [h.path for h in _hunks(project, then.version, now.version) if h.kind == HunkKind.DELETED]
    with Reader(project.store) as reader:
        held = (
            Tests(project.settings).holding_tests(reader, then.version.manifest, deleted) if deleted else []
        )
    return {path: f"{path}: deleted" for path in held}


def _rewritten(
    project: Project, checks: Checks, then: Checked, now: Checked
) -> tuple[list[str], dict[str, str]]:
    """Run the earlier tests on the new code. Gives the files taken from then, and what only they find."""
    tests, hunks = _tests_of(project, now.run), _hunks(project, then.version, now.version)
    about_tests = [hunk for hunk in hunks if _is_about_tests(tests, hunk) and hunk.kind != HunkKind.FOLDER]
    about_tests = _without_restorations(project, then.version, about_tests)
    suspects = _asking_less(project, tests, now.version, about_tests)
    if not now.run.tests and then.run.verdict == Verdict.PASS:  # A new file is then most likely a new test.
        suspects = [hunk for hunk in suspects if hunk.kind != HunkKind.ADDED]
    if not suspects:
        return [], {}
    paths = sorted({path for hunk in about_tests for path in (hunk.path, hunk.former_path) if path})
    replaced = _replaced_names(about_tests, [hunk for hunk in hunks if not _is_about_tests(tests, hunk)])
    manifest = reversed_in(project.store, now.version.manifest, about_tests)
    trial = Version.of_manifest(f"{now.version.id} with the tests of {then.version.id}", manifest)
    only, failing = _tests_in(then.run, suspects), None
    for _ in range(2):  # Once more if any fails, since that may be chance.
        run = next(checks.repeats(trial, Effort.REPEAT, only, 1))
        found = _only_the_earlier_tests_fail(project, run, now.run, replaced)
        if not (failing := found if failing is None else [id for id in failing if id in found]):
            return paths, {}
    if failing != [""]:
        return paths, dict.fromkeys(failing or (), f"fails as the tests were at {then.version.id}")
    what = {HunkKind.ADDED: "added", HunkKind.DELETED: "deleted"}
    return paths, {hunk.path: what.get(hunk.kind, "changed") for hunk in suspects}


def _only_the_earlier_tests_fail(project: Project, earlier: Run, today: Run, replaced: set[str]) -> list[str]:
    """List the tests that fail in their earlier form alone. With no report, '' stands for the check."""
    missing_name = profiles.missing_names()
    if not earlier.tests:
        is_renamed = replaced and any(map(missing_name.search, last_lines(earlier.log, 40)))
        return (
            [""]
            if (earlier.verdict, today.verdict) == (Verdict.FAIL, Verdict.PASS) and not is_renamed
            else []
        )

    def misses_a_replaced_name(message: str) -> bool:
        return bool(missing_name.search(message) and replaced.intersection(re.findall(r"\w+", message)))

    got_through = today.verdict == Verdict.PASS or (today.tests and today.tests.complete)
    excused = {test.id for test in failed_tests(today)} | reports.flaky(project.store)
    return [
        test.id
        for test in failed_tests(earlier)
        if test.id not in excused
        and not (replaced and (test.is_load_failure or misses_a_replaced_name(test.message)))
        and (got_through or test.id in results_of(today))
    ]


def _tests_in(run: Run, changed: list[Hunk]) -> list[TestResult]:
    """Give the tests of the changed files, or none, which means all, if another kind of file changed too."""
    paths = {hunk.former_path or hunk.path for hunk in changed}
    own = [t for t in results_of(run).values() if t.file in paths and t.status != TestStatus.SKIPPED]
    return own if paths <= {test.file for test in own} else []


def _replaced_names(in_tests: list[Hunk], in_code: list[Hunk]) -> set[str]:
    """Give the names in whose place the tests took up one that the code has just gained, as in a rename."""

    def words(lines: Iterable[bytes]) -> set[str]:
        return set(re.findall(r"[A-Za-z_]\w*", b" ".join(lines).decode(errors="replace")))

    new_paths = words(
        h.path.encode(errors="replace") for h in in_code if h.kind in (HunkKind.ADDED, HunkKind.RENAMED)
    )
    new_in_code = new_paths.union(*(words(hunk.present) - words(hunk.former) for hunk in in_code))
    found: set[str] = set()
    removed = [words([line]) for hunk in in_tests for line in hunk.former][:_MOST_LINES_PAIRED]
    added = (words([line]) for hunk in in_tests for line in hunk.present)
    for new in islice((line for line in added if line & new_in_code), _MOST_LINES_PAIRED):
        for old in removed:
            is_same_line = len(old & new) >= max(len(old - new), len(new - old))
            if is_same_line and (new - old) & new_in_code:
                # What moves to another module may keep every word that it had.
                found |= old if (new - old) & new_paths else old - new
    return found


def _without_restorations(project: Project, then: Version, hunks: list[Hunk]) -> list[Hunk]:
    """Leave out the hunks that take back a change which was found to weaken the tests."""
    paths = {hunk.path for hunk in hunks}
    recorded = (each for each in reversed(state.WEAKENINGS.get(project.store)) if paths & set(each.paths))
    weakening: set[tuple[str, tuple[bytes, ...], tuple[bytes, ...]]] = set()
    for ref in list(dict.fromkeys(each.earlier for each in recorded))[:_MOST_RESTORED]:
        with suppress(TmError):  # That version may be gone.
            honest = Refs(project, "verify").resolve(ref)
            weakening |= {(h.path, h.former, h.present) for h in _hunks(project, honest, then)}
    return [h for h in hunks if not (h.present or h.former) or (h.path, h.present, h.former) not in weakening]


def _tests_of(project: Project, run: Run) -> Tests:
    return Tests(project.settings, (test.file for test in results_of(run).values()))


def _is_about_tests(tests: Tests, hunk: Hunk) -> bool:
    return tests.is_file(hunk) or tests.changes_how_tests_run(hunk)


def _hunks(project: Project, earlier: Version, version: Version) -> list[Hunk]:
    try:
        return hunks_between(project.store, earlier.manifest, version.manifest)
    except (DamagedError, GitError):  # Damage to the earlier version does not change this one's verdict.
        return []
