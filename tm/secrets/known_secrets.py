"""Every secret that a project's config and credentials files have ever been seen to hold."""

import os
from collections.abc import Callable, Iterator

from tm.model.files import stamp
from tm.secrets.finder import Finder, Span
from tm.secrets.redaction import CREDENTIAL
from tm.store import fingerprints, state
from tm.store.store import Store

_USUAL_FILES = (".env", ".env.local")
"""These are looked at even if the last save did not find them."""


def learn(root: str, store: Store, plain: tuple[str, ...], secret_files: list[str]) -> None:
    """Remember the secrets of the files that have changed since they were last read."""
    paths = dict.fromkeys((*secret_files, *_USUAL_FILES))
    now = {path: list(found) for path in paths if (found := stamp(os.path.join(root, path)))}
    before = state.SECRET_STAMPS.get(store)
    if now != before:
        from tm.secrets import learning

        changed = [path for path in now if not before or now[path] != before.get(path)]
        learning.learn(root, store, changed, plain)
        state.SECRET_STAMPS.put(store, now)


def credential_keys(store: Store) -> set[str]:
    """Give the names of the keys that have held a credential."""
    rows = (row for known in fingerprints.of(store) for row in known.rows)
    return {name for *_, grade, name in rows if grade == CREDENTIAL}


class KnownSecrets:
    def __init__(self, store: Store, plain: tuple[str, ...], lowest: int, *, thorough: bool) -> None:
        """Know the secrets of the grade `lowest` and above. Of a plain key, only credentials count.

        With `thorough`, also know those that only format 1 saw, which are slow to look for.
        """
        self._searches: list[Callable[[str], Iterator[Span]]] = []
        self._finders: list[Finder] = []
        for known in fingerprints.of(store):
            rows = [row for row in known.rows if row[3] >= (CREDENTIAL if row[4] in plain else lowest)]
            self._finders.append(finder := Finder(known.key, rows))
            self._searches.append(finder.spans)
            if thorough and known.from_manifests:
                from tm.secrets.format_1 import ManifestFinder

                self._searches.append(ManifestFinder(known, lowest, plain).spans)

    def spans(self, text: str) -> Iterator[Span]:
        """Yield where each secret starts and ends in a text."""
        for search in self._searches:
            yield from search(text)

    def keys_in(self, text: str) -> set[str]:
        """Name the keys whose values a text holds."""
        return {name for finder in self._finders for name in finder.keys_in(text)}
