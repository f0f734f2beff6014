"""The one vocabulary of names whose values are secret.

A false alarm costs more in some places than in others, so the same words answer several questions.
Hiding a harmless value in a log costs little (`is_secret_name`). Taking a harmless setting from a
package manager breaks the check (`is_credential_name`). Free text is mostly code (`IN_TEXT`).
"""

import re

WORDS = ("secret", "token", "password", "passwd", "passphrase")
"""These mean a credential wherever they stand in a name."""
_API_KEY = ("apikey", "api_key", "api-key")
_ENDINGS = ("key", "pass", "pwd", "auth", "authident", "authorization", "keyfile")
"""These mean one at the end of a name, even with no separator, as in PGPASS."""
_ORDINARY_ENDINGS = ("monkey", "donkey", "turkey", "hockey", "hotkey", "bypass", "compass", "askpass")
_LAST_WORDS = ("pat", "dsn", "salt", "cookie", "credential", "credentials")
"""These mean one as the last of several words, as in GH_PAT. Alone, they may name a tool or a registry."""
_HINTS = frozenset({"key", "pass", "pwd", "auth", "private", *_LAST_WORDS})
"""Elsewhere in a name, these may mean one (DB_PASS_OLD) or not (CARGO_REGISTRIES_PRIVATE_INDEX)."""
_LOCATIONS = ("_sock", "_file", "_path", "_dir")
_SHELL_FOLDERS = ("pwd", "oldpwd")

_STEM = (
    rf"(?:{'|'.join(WORDS)}|(?:api|access|private|secret)[_-]?key|_auth|authident|"
    rf"(?-i:[A-Z]_(?:KEY|PASS|PWD|{'|'.join(_LAST_WORDS).upper()})))"
)
IN_TEXT = _STEM + r"(?-i:(?:_(?!FILE|PATH|DIR|UR[LI]|NAME|TYPE|LIMIT|TTL|EXPIR|LENGTH|HEADER)[A-Z]++){0,2})"
"""A pattern for the end of a credential's name in free text. Use it with IGNORECASE."""
IN_SETTINGS_FILE = _STEM + r"(?:_id|_base)?"
"""A narrower one, since a match keeps the whole file from being saved. RELEASE_KEY_ALIAS is no match."""
CLUES = (
    *WORDS,
    *("apikey", "accesskey", "privatekey", "_key", "-key", "_auth", "authident", "_pass", "_pwd"),
    # `_pat` alone would be found in the `file_path` of most tool calls.
    *(f"_{word}{following}" for word in _LAST_WORDS for following in "=:_ \"'\\"),
)
"""Lowercase text that holds none of these is not worth compiling `IN_TEXT` for."""


def is_secret_name(name: str) -> bool:
    """Say whether a value with this name should be hidden. The place where a secret lies is not one."""
    lower = name.lower()
    if lower in _SHELL_FOLDERS or lower.endswith(_LOCATIONS):
        return False
    if any(word in lower for word in (*WORDS, *_API_KEY, "passw", "credential")):
        return True
    if not _HINTS.isdisjoint(lower.split("_")):
        return True
    return is_credential_name(name) and not lower.endswith("keyfile")


def is_credential_name(name: str) -> bool:
    """Say whether a setting with this name holds a credential, or leads to one."""
    if is_credential_section(name) or any(word in name.lower() for word in _API_KEY):
        return True
    if not any(word in name.lower() for word in (*_LAST_WORDS, "access")) or name.endswith("PATH"):
        return False  # Most names end here, which spares a hook compiling the pattern.
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    words = [word.lower() for word in words]
    return words[-3:] == ["access", "key", "id"] or (len(words) > 1 and words[-1] in _LAST_WORDS)


def is_credential_section(name: str) -> bool:
    """Say whether a whole table of settings is credentials. Users name tables, so fewer words count."""
    lower = name.lower()
    if any(word in lower for word in WORDS):
        return True
    return lower.endswith(_ENDINGS) and not lower.endswith(_ORDINARY_ENDINGS)
