"""Judge a config value by its key's name and its own looks, and find the parts of it that are secret."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from tm.secrets import names
from tm.secrets.dialects import COMMENT, UNREAD
from tm.secrets.redaction import CREDENTIAL, HARMLESS, ORDINARY, PRIVATE, SECRET, holds_credential

_DESCRIPTIVE = frozenset(
    {
        *("name", "title", "description", "env", "environment", "mode", "level", "debug", "version", "type"),
        *("host", "hostname", "hosts", "domain", "port", "origin", "origins", "region", "zone", "bucket"),
        *("tz", "timezone", "lang", "language", "locale", "model", "driver", "provider", "backend", "engine"),
        *("app", "module", "db", "database", "schema", "table", "queue", "prefix", "theme", "format"),
        *("user", "username", "email", "from", "algorithm", "ttl", "timeout", "expiry", "header", "options"),
        *("image", "tag", "branch", "embedding", "embeddings", "deployment", "index", "collection", "topic"),
        *("namespace", "cluster", "platform", "runtime", "arch", "encoding", "charset", "currency", "slug"),
    }
)
"""A name that ends in one of these describes the app, as in APP_NAME or AUTH_PROVIDER."""
_PUBLIC = ("NEXT_PUBLIC_", "NUXT_PUBLIC_", "EXPO_PUBLIC_", "PUBLIC_", "VITE_", "REACT_APP_", "GATSBY_")
"""A bundler writes the values of these into what every visitor downloads."""
_WELL_KNOWN = (
    r"G-[A-Z\d]{8,12}|GTM-[A-Z\d]{5,9}|(?:UA|AW)-[\d-]{6,14}"  # An analytics id.
    r"|[a-z][a-z\d./_-]{0,80}:(?:latest|v?\d{1,3}(?:[.-][a-z]{0,12}\d{0,3}){1,5})"  # A container image.
    r"|(?:text-embedding|gpt|claude|gemini|llama|mistral)(?:[.-][a-z]{0,12}\d{0,8}[a-z]?){1,6}"  # A model.
)
_PLACEHOLDER = r"(?i)change[-_ ]?(?:me|this)|replace[-_ ]?me|placeholder|\byour[-_ ]|^x+$|^<.*>$|^\$\{\w+\}$"
_ADDRESS = r"(?:[\w.+-]++@)?[\w-]++(?:\.[\w-]++)*\.(?:[a-z]{2,8}|\d{1,3})(?::\d+)?|[a-z]++:\d{2,5}"
_PATH = r"[\w.~-]*+(?:/[\w.-]*+)++"
_URL = r"(?<![\w+:])[\w+:]{1,30}://(?:([^\s/]*)@)?[^\s/?#,]*+([^\s,]*+)"
_DEEPEST = 3
"""How far to look into a value that holds others, such as JSON that holds a URL."""


def is_credential(name: str, value: str) -> bool:
    """Say whether a value is, or holds, what must never be a plain value."""
    return CREDENTIAL in secrets_in(name, value).values()


def without_credentials(pairs: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in pairs.items() if not is_credential(name, value)}


def looks_random(text: str) -> bool:
    """Say whether a text has a word that no person would make up."""
    return any(_random_words(text))


def _random_words(text: str) -> Iterator[str]:
    for word in re.findall(r"[\w+-]{10,}", text, re.ASCII):
        digit_changes = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", word))
        if digit_changes >= 3 or len(re.findall("[a-z][A-Z]", word)) >= max(5, len(word) / 6):
            yield word


def secrets_in(name: str, value: str, depth: int = 0) -> dict[str, int]:
    """Give the value and each of its parts with their grades, leaving out what is harmless."""
    value = value.strip()
    if len(value) < 4:
        return {}
    if name == COMMENT:
        return dict.fromkeys(filter(looks_random, _words(re.sub(_URL, "", value))), SECRET)
    found: dict[str, int] = {}
    parts, is_structure = _parts(name, value) if depth < _DEEPEST else ([], False)
    for part in dict.fromkeys(parts):
        for text, grade in secrets_in(*part, depth + 1).items():
            found[text] = max(grade, found.get(text, HARMLESS))
    grade = max(found.values(), default=HARMLESS)
    if not is_structure:
        grade = max(grade, _grade(name, value))
    elif holds_credential(value) or ("://" in value and "webhook" in name.lower() and "local" not in value):
        grade = CREDENTIAL
    return found | {value: grade} if grade else found


def _words(text: str) -> list[str]:
    return re.findall(r"[\w+/.~-]{8,}+={0,2}", text)


def _parts(name: str, value: str) -> tuple[list[tuple[str, str]], bool]:
    """Give the named values inside a value, and say whether it is harmless if they all are."""
    if value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return list(_leaves(name, json.loads(value))), True
    if "\n" in value:
        lines = [line for line in value.split("\n") if len(line) >= 8 and not line.startswith("-----")]
        return [(name, line) for line in lines], False
    settings = re.findall(r"(?:^|[;,&?\s])([A-Za-z_][\w.-]{0,79}+)=([^;,&\s=][^;,&\s]*)", value)
    if urls := re.findall(_URL, value):
        only_urls = not _words(re.sub(_URL, "", value))
        return [*settings, *(part for url in urls for part in _url_parts(*url))], only_urls
    words = [word for word in _words(value) if word != value]
    if name == UNREAD:
        return settings + [("secret", word) for word in words if _is_mixed(word)], False
    return settings + [(name, word) for word in words if looks_random(word)], False


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    waiting = [(name, value)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [(key[-80:], item) for key, item in value.items()]
        elif isinstance(value, list):
            waiting += [(name, item) for item in value]
        elif isinstance(value, str):
            yield name, value


def _url_parts(login: str, path: str) -> Iterator[tuple[str, str]]:
    from urllib.parse import unquote

    user, _, password = login.partition(":")
    if password != user:
        yield from (("password", password), ("password", unquote(password)))
    yield "user", user
    yield from (("", step) for step in re.split("[/?&=#]", path) if len(step) >= 12 and _is_mixed(step))


def _is_mixed(text: str) -> bool:
    return any(map(str.isdigit, text)) and any(map(str.isalpha, text))


def _grade(name: str, value: str) -> int:
    """Grade a value as a whole."""
    if value.lower() in ORDINARY or (value.startswith("-----") and "\n" not in value and len(value) < 50):
        return HARMLESS
    if not names.is_secret_name(name) and len(value) < 100 and not holds_credential(value):
        if re.fullmatch(_WELL_KNOWN, value):
            return HARMLESS
        if name.startswith(_PUBLIC) and len(value) < 20:
            return min(PRIVATE, _grade("", value))
    if looks_random(value) or holds_credential(value):
        return CREDENTIAL
    if re.search(_PLACEHOLDER, value) or re.split("[_.-]", name.lower())[-1] in _DESCRIPTIVE:
        return HARMLESS
    if names.is_secret_name(name):
        if len(value) < 8:
            is_amount = re.fullmatch(r"\d+[a-z]?", value) and "pass" not in name.lower()  # MAX_TOKENS=1024
            return HARMLESS if is_amount else PRIVATE
        if re.fullmatch(_PATH, value) and value.startswith(("./", "../", "~/", "/")):
            return PRIVATE
        return PRIVATE if value.isalpha() and len(value) < 16 else CREDENTIAL
    is_word_or_number = (value.isalpha() or value.isdecimal()) and len(value) < 16
    if len(value) < 8 or (name == UNREAD and re.fullmatch(r"\[.*\]", value)):
        return HARMLESS
    if name != UNREAD and (is_word_or_number or re.fullmatch(f"{_ADDRESS}|{_PATH}", value)):
        return HARMLESS
    if " " not in value and len(value) >= (12 if _is_mixed(value) else 20):
        return SECRET
    return PRIVATE
