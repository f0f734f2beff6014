"""The one policy for what may leave the user's files: for the store, an agent, an export or a remote."""

import os
import re
from collections.abc import Iterable
from enum import Enum
from typing import TYPE_CHECKING

from tm.model.files import read_small
from tm.model.settings import Settings
from tm.secrets import config_files, known_secrets, secret_files
from tm.secrets.classifier import Classifier
from tm.secrets.redaction import MARK, Redactor, holds_credential, secret_values
from tm.store import state
from tm.store.store import Store

if TYPE_CHECKING:
    from tm.model.patch import FilePatch

NOT_SHOWN = "(a secret file: not shown)"
# The middle of a key, where a patch shows neither its first line nor its last.
_KEY_BODY = r"""(?m)^([ +-]?[ \t"']*)(?![0-9a-f]{60})[A-Za-z0-9+/]{60,}={0,2}(?=(\\n)?["' ,+]*\r?$)"""


class Level(Enum):
    STORED = "stored"
    """Sessions, logs and notes. Every known value goes, and all that is shaped like a secret."""
    SHOWN = "shown"
    """Exports, and answers to an agent. Lines that look like the middle of a private key go too."""
    EXACT = "exact"
    """Pushed files, and patches to apply. A false alarm would stop the user, so only sure secrets count."""


class Policy:
    """Applies one level to a project's text and files."""

    def __init__(
        self, root: str, store: Store, settings: Settings, level: Level, also_secret: Iterable[str] = ()
    ) -> None:
        """Read the project's secrets. Except at EXACT, this also erases new ones from recorded sessions."""
        self._root = root
        self._level = level
        self._classifier = Classifier(settings)
        self._known_files = set(state.SECRET_FILES.get(store))
        if level == Level.EXACT:
            values = known_secrets.certain_values(root, store, settings.plain)
        else:
            values = known_secrets.learn_and_erase_from_history(root, store, settings.plain)
        self._values = {*values, *also_secret}
        self._redactor = Redactor(self._values, certain_only=level == Level.EXACT)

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
        return holds_credential(text) or any(value in text for value in self._values)

    def refuses_file(self, path: str, data: bytes) -> bool:
        """Say whether a file must not leave whole. A config file that holds no secret may."""
        if secret_files.secret_by_name(path) or secret_files.secret_by_content(path, data):
            return True
        if self._classifier.is_config(path) and secret_values(config_files.parse(data), all_secret=False):
            return True
        return self.refuses_text(data.decode(errors="replace"))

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
