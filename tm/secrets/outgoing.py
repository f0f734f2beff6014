"""The one policy for what may leave the user's files: for the store, an agent, an export or a remote."""

import os
import re
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import TYPE_CHECKING

from tm.model.files import read_small
from tm.model.settings import Settings
from tm.secrets import known_secrets, secret_files
from tm.secrets.classifier import Classifier
from tm.secrets.redaction import MARK, PRIVATE, SECRET, Redactor, holds_credential, holds_token, secret_values
from tm.store import state
from tm.store.store import Store

if TYPE_CHECKING:
    from tm.model.patch import FilePatch

NOT_SHOWN = "(a secret file: not shown)"
# The middle of a key, where a patch shows neither its first line nor its last.
_KEY_BODY = r"""(?m)^([ +-]?[ \t"']*)(?![0-9a-f]{60})[A-Za-z0-9+/]{60,}+={0,2}(?=(\\n)?["' ,+]*\r?$)"""


class Level(Enum):
    STORED = "stored"
    """Sessions, logs and notes. Every known value goes, and all that is shaped like a secret."""
    SHOWN = "shown"
    """Exports, and answers to an agent. Lines that look like the middle of a private key go too."""
    EXACT = "exact"
    """Pushed files, and patches to apply. A false alarm would stop the user, so only sure secrets count."""


def _environment_secrets(environ: Mapping[str, str], plain: tuple[str, ...], *, exact: bool) -> set[str]:
    """Give the secret values of the environment. With `exact`, not those that could be ordinary words."""
    found = secret_values({name: value for name, value in environ.items() if name not in plain})
    if doubtful := {name: environ[name] for name in plain if secret_values({name: environ.get(name, "")})}:
        from tm.secrets.values import is_credential

        found |= secret_values({k: v for k, v in doubtful.items() if is_credential(k, v)})
    if exact:
        return {value for value in found if len(value) >= (16 if value.isalpha() else 8)}
    return found


class Policy:
    """Applies one level to a project's text and files."""

    def __init__(
        self, root: str, store: Store, settings: Settings, level: Level, also_secret: Iterable[str] = ()
    ) -> None:
        """Read the project's secrets. This also erases new ones from recorded sessions."""
        self._root = root
        self._level = level
        self._classifier = Classifier(settings)
        files, plain, exact = state.SECRET_FILES.get(store), settings.plain, level == Level.EXACT
        self._known_files = set(files)
        known_secrets.learn(root, store, plain, files)
        self._known = known_secrets.KnownSecrets(
            store, plain, SECRET if exact else PRIVATE, thorough=level != Level.STORED
        )
        self._values = {*_environment_secrets(store.home.environ, plain, exact=exact), *also_secret}
        self._redactor = Redactor(self._values, certain_only=exact, find=self._known.spans)

    def text(self, text: str) -> str:
        """Replace the secrets in a text."""
        return self._without_key_bodies(self._redactor(text))

    def clipped(self, text: str, head: int, tail: int) -> str:
        """Replace the secrets in a text, and keep about `head` and `tail` characters at its ends."""
        return self._without_key_bodies(self._redactor.clipped(text, head, tail))

    def _without_key_bodies(self, text: str) -> str:
        return re.sub(_KEY_BODY, rf"\1{MARK}", text) if self._level == Level.SHOWN else text

    def hides(self, part: "FilePatch") -> bool:
        """Say whether a patch is of a secret file, under its present or its former name."""
        data = "\n".join(line[1:] for line in part.hunk_lines()).encode(errors="replace")
        return any(self._classifier.looks_secret(path, data) for path in {part.path, part.former_path})

    def without_secret_files(self, parts: Iterable["FilePatch"]) -> str:
        """Join a patch, keeping only the first line for each secret file. Its text is not yet redacted."""
        return "".join(
            part.header.partition("\n")[0] + f"\n{NOT_SHOWN}\n" if self.hides(part) else part.text
            for part in parts
        )

    def refuses_text(self, text: str) -> bool:
        """Say whether a text that cannot be redacted holds a known value or a sure credential."""
        return holds_credential(text) or self._holds_known_value(text)

    def keys_in(self, data: bytes) -> list[str]:
        """Name the config keys whose values a file holds. A name that may be a secret is left out."""
        from tm.secrets.values import looks_random

        found = self._known.keys_in(data.replace(b"\0", b"").decode(errors="replace"))
        return sorted(name for name in found if name.isidentifier() and not looks_random(name))

    def _holds_known_value(self, text: str) -> bool:
        return any(value in text for value in self._values) or any(self._known.spans(text))

    def refuses_file(self, path: str, data: bytes) -> bool:
        """Say whether a file must not leave whole. A config file that holds no secret may."""
        from tm.secrets import config_files, values

        if secret_files.secret_by_name(path) or secret_files.secret_by_content(path, data):
            return True
        pairs = config_files.parse(data) if self._classifier.is_config(path) else {}
        if secret_values({name: value for name, value in pairs.items() if values.secrets_in(name, value)}):
            return True
        # Without its NULs, the ASCII in a file of UTF-16 reads as it does in any other.
        text = data.replace(b"\0", b"").decode(errors="replace")
        if not secret_files.is_template(path):
            return self.refuses_text(text)
        # A template is there to show made-up values, so a line such as JWT_SECRET=dev-only-1 may stay.
        random_lines = "\n".join(filter(values.looks_random, text.split("\n")))
        return holds_token(text) or holds_credential(random_lines) or self._holds_known_value(text)

    def names_secret_file(self, word: str, new_content: str = "") -> bool:
        """Say whether a word of a tool call names a secret file, in the project or outside it.

        `new_content` is what the call is about to write there.
        """
        path = os.path.normpath(word.replace("$HOME", "~")).removeprefix(self._root + "/")
        if word in ("process.env", "import.meta.env") or secret_files.is_template(path):
            return False
        if path in self._known_files or self._classifier.may_be_secret(path):
            return True
        if not secret_files.may_hold_credentials(path):
            return False
        on_disk = read_small(os.path.join(self._root, os.path.expanduser(path)))
        contents = on_disk, new_content.encode(errors="replace")
        return any(secret_files.secret_by_content(path, data) for data in contents)
