"""Remove secrets from text: values known to be secret, and anything shaped like one."""

import re
from collections.abc import Callable, Iterable, Mapping

from tm.secrets import names

MARK = "[redacted]"
HARMLESS, PRIVATE, SECRET, CREDENTIAL = range(4)
"""The grades of a value. PRIVATE is redacted, SECRET also stops a push, and CREDENTIAL cannot be plain."""
_DISTINCTIVE = 12
"""A shorter value that is all letters may be part of a word, so it is hidden only where it stands alone."""
_MARGIN = 4000
"""How far scrubbing reads past a cut. It is longer than a private key."""
ORDINARY = frozenset(
    {
        "true",
        "false",
        "none",
        "null",
        "localhost",
        "127.0.0.1",
        "development",
        "production",
        "test",
        "testing",
        "password",
        "secret",
        "changeme",
        "postgres",
        "root",
        "admin",
        "example",
    }
)

# Each pattern is compiled only if the text holds one of its clues, since hooks have little time.
# The group `keep` is context that stays.
_CERTAIN = (
    (
        ("private key",),
        r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY[A-Z ]{0,40}-----(?s:.*?)(?:-----END [A-Z0-9 ]*-----|\Z)",
    ),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"(?:gh[pousr]|github_pat)_\w{20,}"),
    (
        ("glpat-", "npm_", "pypi-", "hf_"),
        r"\b(?:glpat-[\w-]{16,}|(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,})",
    ),
    (("sk-",), r"(?<![A-Za-z0-9])sk-(?=[\w-]{0,200}\d|ant-|proj-)[\w-]{20,}"),
    (("k_live_", "k_test_", "whsec_"), r"(?:[sr]k_(?:live|test)|whsec)_\w{12,}"),
    (("akia", "asia"), r"(?<![A-Z0-9])A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"),
    (("aiza", "ya29."), r"AIza[\w-]{30,}|ya29\.[\w-]{20,}"),
    (("xox", "xapp-"), r"(?:xox[a-z]|xapp)-[\w-]{10,}"),
    (("hooks.slack", "/webhooks/"), r"(?P<keep>hooks\.slack\.com/services/|/api/webhooks/)[\w/-]{20,}"),
    (("sg.",), r"\bSG\.[\w-]{16,}\.[\w-]{16,}"),
    (("age-secret-key",), r"AGE-SECRET-KEY-1\w+"),
    (("eyj",), r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"),
)
_URL_PASSWORD = (
    ("://",),
    r"""(?P<keep>://[^\s/:@"']{0,200}:)(?![$<{\[])(?!\d*/)[^\s"']{1,300}?(?=@[^@\s]*(?:[\s/"']|\Z))""",
)
_QUOTED_PASSWORD = (
    rf"""(?i)(?P<keep>{names.IN_TEXT}\\?["']?\]?[ \t]*"""
    r"""(?::=|=>|:[ \w\[\]|.]{1,40}=|[:=]|(?<=[A-Z]["']),)"""
    r"""[ \t]*[bru]?\\?["'])"""
    r"""(?![$<{\[])[^"'\\\n]{4,}(?=\\?["'])"""
)
_LIKELY = (
    _URL_PASSWORD,
    (("cookie:",), r"""(?i)(?P<keep>\bcookie: *)[\w-]+=[^\n"']+"""),
    (("bearer ",), r"(?i)(?P<keep>\bbearer )(?=[\w.~+/=-]{0,200}[\d_.-]\w|[\w.~+/=-]{16})[\w.~+/=-]{6,}"),
    (
        ("authorization",),
        r"""(?i)(?P<keep>authorization\\?["']?: *\\?["']?(?:basic|token|bearer) )[\w.~+/=-]+""",
    ),
    (("mysql",), r"""(?P<keep>\bmysql\w*\b[^\n]{0,300}? -p["']?)[^\s"']{4,}"""),
    (
        ("password is", "passphrase is", "secret is", "token is", "key is"),
        r"(?i)(?P<keep>\b(?:password|passphrase|secret|token|api key) is:? )(?=\S{0,200}\d)\S{6,}",
    ),
    (("curl",), r"""(?P<keep>\bcurl\b[^\n]{0,300}? (?:-u|--user)[ =]?["']?[^\s:"']+:)[^\s"']+"""),
    (("</passw", "</secret", "</token"), r"(?i)(?P<keep><(?:password|secret|token)>)(?!\$)[^<]+"),
    (
        tuple(f"{word} " for word in (*names.WORDS, "key")),
        rf"""(?i)(?P<keep>--[\w-]{{0,20}}{names.IN_TEXT} +["']?)(?![-$<\[])[^\s"']{{4,}}""",
    ),
    (
        names.CLUES,
        # A quoted value, or a bare one written as in a shell, a URL or YAML rather than as code.
        f"{_QUOTED_PASSWORD}"
        rf"""|(?P<keep2>{names.IN_TEXT}=)"""
        rf"""(?![$<{{\[="'\\]|(?:none|true|false|null)\b)"""
        r"""(?![^\s"'&;,()]{0,200}+[(])[^\s"'&;,()]{4,}"""
        rf"""|(?P<keep3>{names.IN_TEXT}[ \t]*[:=][ \t]+)(?=[^\s]{{0,200}}\d|[A-Za-z/+]{{12,}}(?![\w.]))"""
        r"""[^\s"'()\[\],;]{6,}+(?![(\[])""",
    ),
)
_REMOTE_LOGIN = (
    r"://[\w.%-]*:(?=[^\s@/]{0,200}\d)[^\s@/${<]{8,200}@"
    r"(?!127\.|0\.0\.0\.0|[\w.-]*(?:example|localhost|\.test\b|\.invalid\b))[\w-]+\.[\w.-]+"
)
_DOTENV_LINE = (
    r"""(?m)^(?:export )?([A-Z][A-Z0-9_]*)=["']?"""
    r"""(?=\S{0,200}\d)(?=\S{0,200}[A-Za-z])[\w+/=.!@#%^&*~-]{12,}["']?\r?$"""
)


def secret_values(variables: Mapping[str, str]) -> set[str]:
    """Pick the values that have secret names, and the passwords in URLs."""
    found = set()
    for name, value in variables.items():
        shortest = 8 if value.isdecimal() else 4  # MAX_TOKENS=1024
        if len(value) >= shortest and value.lower() not in ORDINARY and names.is_secret_name(name):
            found.add(value)
            found.update(line for line in value.splitlines() if len(line) >= 16)
        login = value.partition("://")[2].partition("/")[0].rpartition("@")[0]
        if len(password := login.partition(":")[2]) >= 6 and password.lower() not in ORDINARY:
            found.add(password)
    return found


def without_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Replace these stretches of a text with `MARK`. Those that overlap or touch become one."""
    kept: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not kept:
            kept += [text[position:start], MARK]
        position = max(position, end)
    return "".join(kept) + text[position:]


def holds_token(text: str) -> bool:
    """Say whether a text holds a private key, a service's token or a login to a remote server."""
    return _replace(text, _CERTAIN) != text or bool(re.search(_REMOTE_LOGIN, text))


def holds_credential(text: str) -> bool:
    """Say whether a text holds what is almost surely a credential. A password in a test is not."""
    return holds_token(text) or any(names.is_secret_name(name) for name in re.findall(_DOTENV_LINE, text))


def holds_quoted_password(text: str) -> bool:
    """Say whether code or JSON gives a literal value to a secret's name, or has a URL with a password."""
    return _replace(text, (_URL_PASSWORD, (names.CLUES, _QUOTED_PASSWORD))) != text


class Redactor:
    """Replaces the given values, and text shaped like a secret, with `MARK`."""

    def __init__(
        self,
        values: Iterable[str] = (),
        *,
        certain_only: bool = False,
        find: Callable[[str], Iterable[tuple[int, int]]] = lambda _: (),
    ) -> None:
        """`find` gives the places of more secrets in a text."""
        self._find = find
        self._shapes = _CERTAIN if certain_only else _CERTAIN + _LIKELY
        self._values = sorted(set(values) - {""}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        text = without_spans(text, self._find(text))
        for value in self._values:
            if len(value) >= _DISTINCTIVE or not value.isalpha():
                text = text.replace(value, MARK)
            elif value in text:
                text = re.sub(rf"(?<![A-Za-z_]){re.escape(value)}(?![A-Za-z_])", MARK, text)
        return _replace(text, self._shapes)

    def clipped(self, text: str, head: int, tail: int) -> str:
        """Redact a text and drop its middle. A margin at each cut keeps half a secret from showing."""
        if len(text) <= head + tail + 2 * _MARGIN:
            return self(text)
        start, end = self(text[: head + _MARGIN]), self(text[-tail - _MARGIN :])
        # Scrubbing may have shortened them, so the margins are counted from the cut.
        start, end = start[:-_MARGIN], end[_MARGIN:]
        return f"{start}\n[tm: at least {len(text) - head - tail:,} characters dropped]\n{end}"


def _replace(text: str, shapes: Iterable[tuple[tuple[str, ...], str]]) -> str:
    lower = text.lower()
    for clues, pattern in shapes:
        if any(clue in lower for clue in clues):
            text = re.sub(pattern, lambda match: "".join(match.groupdict("").values()) + MARK, text)
    return text
