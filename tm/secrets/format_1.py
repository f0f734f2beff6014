"""Recognise the values that only a store of format 1 saw, from the fingerprints in its manifests.

Those are of `name=value` and say nothing of a value's length. So each word and each quoted string of a
text is tried under each name. That is too slow for a hook, and is done only for what leaves.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from tm.model.errors import DamagedError
from tm.secrets import config_files, values
from tm.secrets.finder import Span
from tm.secrets.redaction import CREDENTIAL, HARMLESS
from tm.store import save_points
from tm.store.fingerprints import Fingerprints
from tm.store.reader import Reader
from tm.store.store import Store

_CANDIDATES = (
    r"[A-Za-z0-9]{8,}",
    r"[\w-]{8,}",
    r"[\w+/.~-]{8,}+={0,2}",
    r"""[^\s"'`]{8,}""",
    r"""[^\s"'`=,;()<>]{8,}+={0,2}""",
    r"""(?<=["'`])[^"'`\n]{8,}""",
    r"(?<==)[^\n]{8,}",
)


def read_manifests(store: Store, until: int) -> tuple[set[tuple[str, str]], set[tuple[str, str]]]:
    """Give the fingerprints and the plain values, each with its name, of the save points up to a number."""
    prints: set[tuple[str, str]] = set()
    plain: set[tuple[str, str]] = set()
    with Reader(store) as reader:
        for point in save_points.newest_first(store, proposed=True):
            if point.number <= until and not point.pulled:
                with suppress(DamagedError):
                    manifest = save_points.manifest(store, reader, point)
                    prints.update(*(keys.items() for keys in manifest.config.values()))
                    plain.update(manifest.plain.items())
    return {pair for pair in prints if pair[0] != config_files.WHOLE_FILE}, plain


class ManifestFinder:
    def __init__(self, known: Fingerprints, lowest: int, plain: tuple[str, ...]) -> None:
        self._key = known.key
        self._lowest: Mapping[str, int] = {
            name: CREDENTIAL if name in plain else lowest for name, _ in known.from_manifests
        }
        self._prints = {fingerprint for _, fingerprint in known.from_manifests}
        self._judged: dict[str, bool] = {}

    def spans(self, text: str) -> Iterator[Span]:
        for pattern in _CANDIDATES:
            for match in re.finditer(pattern, text):
                if self._is_secret(match[0]):
                    yield match.span()
                elif self._is_secret(bare := match[0].rstrip(".,:;\r")):
                    yield match.start(), match.start() + len(bare)

    def _is_secret(self, word: str) -> bool:
        if word not in self._judged:
            if len(self._judged) > 100_000:
                self._judged.clear()
            self._judged[word] = any(
                config_files.fingerprint(self._key, f"{name}={word}".encode(errors="replace")) in self._prints
                and max(values.secrets_in(name, word).values(), default=HARMLESS) >= lowest
                for name, lowest in self._lowest.items()
            )
        return self._judged[word]
