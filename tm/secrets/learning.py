"""Read secret files that have changed, and remember their secrets. Hooks import this only then."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tm import git
from tm.model.files import read_small
from tm.secrets import config_files, format_1, names, secret_files, values
from tm.secrets.finder import Finder, rows_for
from tm.secrets.redaction import CREDENTIAL, PRIVATE, holds_credential, without_spans
from tm.store import events, fingerprints, state
from tm.store.fingerprints import Fingerprints
from tm.store.store import Store

_SHORTEST_ERASED = 8
_FEW = 32
"""For this many values, looking for each in a text is quicker than the finder's one pass."""


def learn(root: str, store: Store, paths: Iterable[str], plain: tuple[str, ...]) -> None:
    """Remember the secrets in these files, and erase the new ones from what is already recorded.

    "Put this key in .env" is recorded before the key is known to be one.
    """
    key, secrets = store.key(), set[tuple[str, int, str]]()
    until = state.FORMAT_1_UNTIL.get(store)
    old_prints, old_plain = format_1.read_manifests(store, until) if until else (set(), set())
    secrets.update(_secrets(old_plain, set(), ""))
    templates = _Templates(root)
    for path in paths:
        pairs = set(config_files.readings(read_small(os.path.join(root, path))))
        if pairs:
            secrets.update(_secrets(pairs, templates.values_beside(path), os.path.basename(root)))
        if old_prints:  # What is still in a file needs no slow search.
            old_prints -= {(n, config_files.fingerprint(key, f"{n}={v}".encode())) for n, v in pairs}
    known = {tuple(row) for each in fingerprints.of(store) if each.key == key for row in each.rows}
    new = [(text, row) for text, row in rows_for(key, secrets) if row not in known]
    erased = [
        (text, row)
        for text, row in new
        if len(text) >= _SHORTEST_ERASED and (row[4] not in plain or row[3] == CREDENTIAL)
    ]
    if erased:
        _erase(store, {text for text, _ in erased}, Finder(key, (row for _, row in erased)))
    if new or until:
        with store.db.transaction():
            fingerprints.add(store, Fingerprints(key, [row for _, row in new], sorted(old_prints)))
            state.FORMAT_1_UNTIL.put(store, 0)


def _erase(store: Store, texts: set[str], finder: Finder) -> None:
    can_skip = len(texts) <= _FEW and all(map(str.isascii, texts))

    def without_secrets(recorded: str) -> str:
        if can_skip and not any(text in recorded for text in texts):
            return recorded
        return without_spans(recorded, finder.spans(recorded))

    events.rewrite_texts(store, without_secrets)


def _secrets(
    pairs: Iterable[tuple[str, str]], published: set[str], project_name: str
) -> Iterator[tuple[str, int, str]]:
    """Yield each secret with its grade and its key's name. `published` values are in a template."""
    for name, value in pairs:
        if value in published and not _is_real_credential(name, value):
            continue
        for text, grade in values.secrets_in(name, value).items():
            if text != project_name or (grade != PRIVATE and names.is_secret_name(name)):
                yield text, grade, name


def _is_real_credential(name: str, value: str) -> bool:
    """Say whether a value is too much like a credential for a template to excuse it."""
    is_login = names.is_secret_name(name) or "@" in value or "hook" in name.lower()
    return holds_credential(value) or (is_login and values.looks_random(value))


class _Templates:
    """The config files and templates that are committed. One that is only on disk may be a careless copy."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._repository = git.enclosing(root)
        self._by_folder: dict[str, set[str]] = {}

    def values_beside(self, path: str) -> set[str]:
        folder = os.path.dirname(path)
        if folder not in self._by_folder:
            self._by_folder[folder] = set()
            with suppress(git.GitError, OSError):
                self._by_folder[folder].update(self._read(folder))
        return self._by_folder[folder]

    def _read(self, folder: str) -> Iterator[str]:
        if not self._repository:
            return
        top, git_dir = self._repository
        tree = f"HEAD:{git.prefix(top, self._root)}{folder}"
        repository = git.Git(git_dir, top)
        for name in repository.ask("ls-tree", "-z", "--name-only", "--full-tree", tree).split("\0"):
            is_example = secret_files.is_template(name) and not secret_files.is_source(name)
            if name == ".env" or (is_example and ("env" in name or "secret" in name)):
                text = repository.ask("cat-file", "blob", f"{tree.rstrip('/')}/{name}".replace(":/", ":", 1))
                yield from (value for _, value in config_files.readings(os.fsencode(text)))
