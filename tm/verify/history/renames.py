"""Tell a test that was renamed or moved from one that was replaced by another."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from itertools import takewhile, zip_longest

from tm.model.errors import DamagedError
from tm.model.save_point import FOLDER
from tm.model.tests import TestResult
from tm.project.versions import Version
from tm.search.goal import results_of
from tm.store.reader import Reader
from tm.store.store import Store
from tm.verify.history.records import Checked

_MOST_COMPARED = 5000
_LARGEST_FILE = 1 << 20


def renamed_tests(
    store: Store, before: Checked, after: Checked, *, with_other_cases: bool = True
) -> dict[str, str]:
    """Map the new id of each renamed test to its old one.

    A case whose parameters have changed takes the old case's place, but has never passed itself.
    """
    old, new = results_of(before.run), results_of(after.run)
    gone = [test for id, test in old.items() if id not in new and not test.is_load_failure]
    come = [test for id, test in new.items() if id not in old and not test.is_load_failure]
    if not gone or not come:
        return {}
    found: dict[str, str] = {}
    _pair(gone, come, found, _name_without_place, lambda then, now: then.file != now.file)
    cases: dict[str, str] = dict(found)
    _pair(gone, come, cases, lambda test: re.sub(r"(?<=\w)\[.*", "", test.id), lambda then, now: True)
    other_cases = cases.keys() - found.keys()
    found = cases
    with Reader(store) as reader:
        text = cache(lambda version, path: text_of(reader, version, path))

        def has_same_body(then: TestResult, now: TestResult) -> bool:
            return _only_the_name_differs(
                then.id, now.id, text(before.version, then.file), text(after.version, now.file)
            )

        _pair(gone, come, found, lambda test: test.file, has_same_body)
    return {new: old for new, old in found.items() if with_other_cases or new not in other_cases}


def _pair(
    gone: list[TestResult],
    come: list[TestResult],
    found: dict[str, str],
    key: Callable[[TestResult], str],
    fits: Callable[[TestResult, TestResult], bool],
) -> None:
    """Add to `found` the pairs of still unpaired tests that share a key and fit."""
    candidates: dict[str, list[TestResult]] = defaultdict(list)
    for test in come:
        if test.id not in found:
            candidates[key(test)].append(test)
    paired, misses = set(found.values()), 0
    for then in (test for test in gone if test.id not in paired):
        for now in candidates[key(then)]:
            if fits(then, now):
                found[now.id] = then.id
                candidates[key(then)].remove(now)
                break
            if (misses := misses + 1) > _MOST_COMPARED:
                return


def _name_without_place(test: TestResult) -> str:
    """Take out of an id the words that come from the test's file."""
    place, words = Counter(re.findall(r"\w+", test.file)), []
    for word in re.findall(r"\w+", test.id):
        place[word] -= 1  # Each goes only once, since a suite is often named after its file.
        if place[word] < 0:
            words.append(word)
    return " ".join(words)


def text_of(reader: Reader, version: Version, path: str) -> str:
    with suppress(DamagedError):
        entry = reader.entry(version.manifest.tree, path) if path else None
        if entry and entry.kind != FOLDER:
            return reader.blob(entry.oid)[:_LARGEST_FILE].decode(errors="replace")
    return ""


def _only_the_name_differs(old_id: str, new_id: str, old_text: str, new_text: str) -> bool:
    """Say whether the line that names a test, and the next, are as they were but for the name.

    What the test is named after may have been renamed with it.

    Where a runner names no file, such as for a package, there is only the likeness of the names to go by.
    """
    old_words, new_words = (re.findall(r"\w+", id) for id in (old_id, new_id))
    start = _shared_start(old_words, new_words)
    end = _shared_start(old_words[start:][::-1], new_words[start:][::-1])
    old_name, new_name = (" ".join(words[start : len(words) - end]) for words in (old_words, new_words))
    if not old_text:
        return bool(old_name and new_name) and (old_name in new_name or new_name in old_name)

    def is_renamed(old: str, new: str) -> bool:
        in_names = _letters(old) in _letters(old_name) and _letters(new) in _letters(new_name)
        is_name = min(len(_letters(old)), len(_letters(new))) > 1
        return in_names and is_name and not any(f" {new} " in line for line in _words_by_line(old_text))

    def is_same(old: str, new: str) -> bool:
        pairs = zip_longest(old.split(), new.split(), fillvalue="")
        return all(one == other or is_renamed(one, other) for one, other in pairs)

    # With the word before it, a name that only gained or lost words can be found.
    for lead in (" ".join(old_words[start - 1 : start]), ""):
        old_phrase, new_phrase = (f" {lead} {name} ".replace("  ", " ") for name in (old_name, new_name))
        old_lines, new_lines = _words_by_line(old_text), _words_by_line(new_text)
        starts = [number for number, line in enumerate(new_lines) if new_phrase in line or not new_name]
        for number, line in enumerate(old_lines):
            if old_phrase.strip() and old_phrase in line:
                was = [line.replace(old_phrase, new_phrase, 1), *old_lines[number + 1 : number + 2]]
                if any(is_same("".join(was), "".join(new_lines[at : at + len(was)])) for at in starts):
                    return True
    return False


def _letters(name: str) -> str:
    return re.sub(r"[\W\d_]", "", name).lower()


def _shared_start(one: list[str], other: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


@lru_cache(8)
def _words_by_line(text: str) -> list[str]:
    lines = (re.findall(r"\w+", line) for line in text.splitlines())
    return [f" {' '.join(words)} " for words in lines if words]
