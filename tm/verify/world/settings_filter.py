"""Take credentials, and keys that must not reach a run, out of package managers' settings."""

import json
import re
import tomllib
from base64 import b64decode
from contextlib import suppress
from urllib.parse import unquote
from xml.etree import ElementTree

import yaml

from tm.secrets import names
from tm.stacks.profiles import SettingsFile

# In a URL, or at the start of a proxy written without a scheme.
LOGIN = re.compile(r"(?:(?<=://)(?!git@)|^(?=[^\s/:@]+:[^\s/@]+@))([^\s/:\"']*)(?::([^\s/\"']*))?@")
TOKEN_LENGTH = 16
# Each pattern's match is cut out, and its group is the secret.
EMBEDDED = (
    re.compile(r"/t/([\w-]{16,})(?=/)"),
    re.compile(rf"""(?:(?<=[?&])|-[DP])[\w.-]*(?:{"|".join(names.WORDS)}|key)=([^\s&"']+)""", re.IGNORECASE),
)
KEY_AND_VALUE = re.compile(r"""\s*["']?([^\s="']+)["']?\s*=?\s*(.*)""")
NOT_A_SECRET = re.compile(r"true|false|always|never|auto|\$\{?[\w.]+\??\}?|.{0,3}", re.IGNORECASE)


class Filter:
    """Takes credentials out of settings, unless told to keep them. Either way `secrets` collects them."""

    def __init__(self, *, credentials: bool) -> None:
        self._credentials = credentials
        self.secrets: set[str] = set()
        self._unreadable = False

    @property
    def harmless(self) -> bool:
        """Whether everything filtered so far is known to hold no credentials."""
        return not self.secrets and not self._unreadable

    def variable(self, name: str, value: str) -> str | None:
        if names.is_credential_name(name):
            self._remember(value, name)
            return value if self._credentials else None
        return self._text(value)

    def file(self, content: bytes, settings: SettingsFile) -> bytes:
        """Filter a settings file. Comments go, as they hold old tokens, and so does a broken file."""
        text = content.decode("utf-8-sig", errors="replace")
        try:
            match settings.format:
                case "lines":
                    text = self._lines(text, settings)
                case "toml":
                    table = self._table(tomllib.loads(text), settings)
                    text = "".join(f"{_toml(key)} = {_toml(value)}\n" for key, value in table.items())
                case "yaml":
                    text = yaml.safe_dump(self._tree(yaml.load(text, yaml.CSafeLoader) or {}, settings))
                case "xml":
                    text = ElementTree.tostring(
                        self._element(ElementTree.fromstring(text), settings), "unicode"
                    )
                case "netrc":
                    for password in re.findall(r"\b(?:password|account)\s+(\S+)", text):
                        self._remember(password)
        except (ValueError, RecursionError, yaml.YAMLError, ElementTree.ParseError):
            self._unreadable = True
            return b""
        return text.encode() if self._credentials or not settings.secret else b""

    def _keeps(self, key: str, value: object, settings: SettingsFile) -> bool:
        """Say whether a key may reach the run, and remember its value if that is a credential."""
        is_credential = names.is_credential_section if isinstance(value, dict) else names.is_credential_name
        secret = is_credential(key) or (settings.secret and key == "master")
        if secret:
            self._remember(value, key)
        if settings.drop and re.fullmatch(settings.drop, key):
            return False
        return self._credentials or not (
            secret or (settings.withheld and re.fullmatch(settings.withheld, key))
        )

    def _remember(self, value: object, key: str = "") -> None:
        if isinstance(value, dict):
            for item in value.values():
                self._remember(item)
        elif isinstance(value, str) and not NOT_A_SECRET.fullmatch(secret := value.strip().strip("\"'")):
            self.secrets.add(secret)
            # npm keeps these two in base64, and tools print them decoded.
            if key.endswith((":_password", "_auth")):
                with suppress(ValueError):
                    self._remember(b64decode(secret, validate=True).decode().split(":", 1)[-1])

    def _text(self, text: str) -> str:
        found = []
        for user, password in LOGIN.findall(text):
            found += [user, password] if len(user) >= TOKEN_LENGTH else [password]
        stripped = LOGIN.sub("", text)
        for pattern in EMBEDDED:
            found += pattern.findall(stripped)
            stripped = pattern.sub("", stripped)
        for secret in found:
            self._remember(secret)
            self._remember(unquote(secret))
        return text if self._credentials else stripped

    def _lines(self, text: str, settings: SettingsFile) -> str:
        kept = []
        for line in text.replace("\\\n", "").splitlines():
            entry = KEY_AND_VALUE.match(line)
            if entry is None or entry[1].startswith(("#", ";")):
                continue
            key, value = entry[1].rstrip(":"), entry[2]
            # INI and properties files also allow `key:value`.
            if not value and not key.startswith(("/", "@")):
                key, _, value = key.partition(":")
            cleaned = self._text(line[: entry.start(2)]) + self._text(entry[2])
            if self._keeps(key, value, settings):
                kept.append(cleaned + "\n")
        return "".join(kept)

    def _table(self, table: dict[str, object], settings: SettingsFile) -> dict[str, object]:
        cleaned = {key: self._tree(value, settings) for key, value in table.items()}
        return {key: cleaned[key] for key, value in table.items() if self._keeps(str(key), value, settings)}

    def _tree(self, node: object, settings: SettingsFile) -> object:
        if isinstance(node, dict):
            return self._table(node, settings)
        if isinstance(node, list):
            return [self._tree(item, settings) for item in node]
        return self._text(node) if isinstance(node, str) else node

    def _element(self, element: ElementTree.Element, settings: SettingsFile) -> ElementTree.Element:
        # Maven rejects the prefixes that ElementTree would invent for namespaces, and needs none.
        cleaned = ElementTree.Element(element.tag.rpartition("}")[2])
        cleaned.text = self._text(element.text or "")
        children = [self._element(child, settings) for child in element]
        cleaned.extend(child for child in children if self._keeps(child.tag, child.text, settings))
        return cleaned


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
