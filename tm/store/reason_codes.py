"""How a reason is stored: `code`, or `code:detail`.

Format 1 stored English. Its commits cannot be rewritten, because their hashes are the save points'
identities, so its phrases are read here. They are data, and stay as they are whatever tm shows.
"""

from collections.abc import Mapping
from functools import lru_cache

from tm.model.reasons import Reason, Why

_CODES = {why.value: why for why in Why}
_FORMAT_1 = {
    Why.IGNORED: "ignored by {}",
    Why.ONCE_IGNORED: "ignored before a restore",
    Why.DEPENDENCIES: "dependency or cache folder",
    Why.CONFIG_FILE: "config file",
    Why.SPECIAL_FILE: "special file",
    Why.UNFINISHED_RESTORE: "part of an unfinished restore",
    Why.VERSION_CONTROL: "git's own folder",
    Why.TOO_LARGE: "larger than {} MB",
    Why.TOO_DEEP: "nested too deeply",
    Why.UNSAFE_NAME: "unsafe name",
    Why.NOT_AT_COMMIT: "not in this clone at this commit",
    Why.NOT_IN_CLONE: "not in this clone",
    Why.LFS_ABSENT: "Git LFS content that is not on this computer, or too large",
    Why.SUBMODULE_ABSENT: "submodule commit that is not on this computer",
}


def encode(reason: Reason) -> str:
    if reason.code == Why.OTHER:
        return reason.detail
    return f"{reason.code}:{reason.detail}" if reason.detail else reason.code.value


@lru_cache(256)
def decode(stored: str) -> Reason:
    code, _, detail = stored.partition(":")
    if code in _CODES:
        return Reason(_CODES[code], detail)
    for why, phrase in _FORMAT_1.items():
        start, has_detail, end = phrase.partition("{}")
        if stored == phrase or (has_detail and stored.startswith(start) and stored.endswith(end)):
            return Reason(why, stored.removeprefix(start).removesuffix(end))
    return Reason(Why.OTHER, stored)


def encode_all(paths: Mapping[str, Reason]) -> dict[str, str]:
    return {path: encode(reason) for path, reason in paths.items()}


def decode_all(stored: Mapping[str, str]) -> dict[str, Reason]:
    return {path: decode(reason) for path, reason in stored.items()}


def as_hashed(reason: Reason) -> str:
    """Spell a gap's reason as format 1 did, so that content keeps its hash and with it its verdicts."""
    return _FORMAT_1[reason.code].format(reason.detail) if reason.code in _FORMAT_1 else encode(reason)
