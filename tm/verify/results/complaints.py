"""Read from a failure's text what it says is missing: a variable, a path or the network.

A name that merely occurs is no complaint. The line must say that the thing is missing, and must not be
source code, a warning, or the title of a test that passed.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tm.verify.results.failures import ESCAPE_SEQUENCE, MAX_LINE

_LAST_LINES = 40
_ASIDE = re.compile(
    r"\b(?:raise|throw|assert|expect|echo|print|console\.\w+)[ (.]|^\s*>?\s*\d+\s*\||^\s*(?:#|//|[-+] )"
    r"|^\s*(?:ok\b|PASS|[✓✔√])|\b(?:PASSED|SKIPPED)\b|\.\.\. ok$| (?:==|!=|!==) "
    r"|(?i:warn|^\W*(?:info|debug|note)[]:] |\bdefault(?:s|ing)?\b"
    r"|falling back|skipping|optional|\bexpected\b)"
)
_ERROR = re.compile(
    r"^\W*(?:E +)?[\w.]*(?:Error|Exception)\b(?::| \[|$)|^\s*(?:not ok|FAIL\b)|(?i:assertion)"
)
_ABOUT_CODE = re.compile(
    r"\b(?:Name|Reference|Attribute|Import|Syntax|UnboundLocal)Error\b|\berror(?: TS|\[)|:\d+:\d+: "
)
_VARIABLE = r"(?i:env(?:ironment)? ?var(?:iable)?s?)"
_ABSENT = r"(?i:missing|required|not (?:set|found|defined|provided|configured|present)|unset|undefined|empty)"
_NO_FILE = re.compile(
    r"(?i)no such file|ENOENT|not found|does(?: not|n't) exist"
    r"|(?:cannot|can't|could ?n[o']t|unable to|failed to) (?:find|open|resolve|load|read|stat|access)"
)
_PATH = re.compile(r"""['"`]([^'"`\n]+)['"`](?!\w)|([\w@~./+-]+)(: No such file)?""")
_NO_MODULE = re.compile(r"No module named '?([\w.]+)")
_NO_NETWORK = re.compile(
    r"(?i)Temporary failure in name resolution|Could(?: not|n't) resolve (?:host|proxy)"
    r"|Name or service not known|nodename nor servname|\bEAI_AGAIN\b|getaddrinfo ENOTFOUND|\bENETUNREACH\b"
    r"|Network is unreachable|UnknownHostException|dial tcp: lookup |failed to lookup address"
    r"|ERR_NAME_NOT_RESOLVED|ERR_INTERNET_DISCONNECTED"
)


class MissingPath(NamedTuple):
    path: str
    """As it was written: absolute, or from some folder of the project. An import may lack its extension."""
    is_python_module: bool = False


def complaint_lines(text: str) -> list[str]:
    """List the lines of a failure's message that may say why it failed."""
    lines = (line[:MAX_LINE].rstrip() for line in ESCAPE_SEQUENCE.sub("", text).splitlines())
    return [line for line in lines if line and not _ASIDE.search(line)]


def last_words(output: str) -> list[str]:
    """List the lines that may say why a command failed: its last ones, from the last error among them on."""
    lines = [line[:MAX_LINE] for line in output.splitlines() if line.strip()][-_LAST_LINES:]
    errors = [position for position, line in enumerate(lines) if _ERROR.search(line)]
    return complaint_lines("\n".join(lines[max(errors, default=0) :]))


def missing_keys(lines: list[str], keys: Iterable[str], output: str) -> Iterator[str]:
    """Give the keys that these lines say are not set. `output` is all that the command printed."""
    lines = [line for line in lines if not _ABOUT_CODE.search(line)]
    text = "\n".join(lines)
    lowered = text.lower()
    for key in keys:
        if key.lower() in lowered and (
            any(_says_unset(line, key, output) for line in lines if key in line)
            or _is_required_field(text, key)
        ):
            yield key


def _says_unset(line: str, key: str, output: str) -> bool:
    name = rf"(?<![\w-])['\"`$]?{re.escape(key)}['\"`]?(?![\w-])"
    if not re.search(name, line):
        return False
    if re.search(
        rf"{name}(?:: (?:parameter (?:null or )?not set|unbound variable)| (?:is not|must be) set)", line
    ):
        return True
    variable = rf"{_VARIABLE}(?: not found)?:? (?:[A-Z_\d]+, )*{name}|{name} {_VARIABLE}|\benv\.{name}"
    if re.search(variable, line) and re.search(rf"{_ABSENT}|(?i:\bset\b)", line):
        return True
    # A key of one word, such as PORT, could as well be one of the program's own dictionaries or options.
    lookup = rf"(?:environ\[|ENV\.fetch\(|getenv\()\s*['\"]{re.escape(key)}['\"]"
    if "_" not in key and not re.search(lookup, output):
        return False
    before = rf"(?:KeyError:|key not found:|{_ABSENT}[\w ]{{0,30}}:?|(?i:\bset)(?: the)?) {name}"
    after = rf"{name}:?[ \['\"]+(?:is |was )?{_ABSENT}"
    return bool(re.search(f"{before}|{after}", line))


def _is_required_field(text: str, key: str) -> bool:
    """Say whether pydantic's settings lack this key, which they name in lower case on a line of its own."""
    pattern = (
        rf"(?is)validation errors? for \w*(?:Settings|Config)\b.*\n\W*{re.escape(key)}\n\W*Field required"
    )
    return bool(re.search(pattern, text))


def missing_paths(lines: list[str]) -> Iterator[MissingPath]:
    """Give what may be a path in each line that says that a file or module was not found."""
    for line in lines:
        if module := _NO_MODULE.search(line):
            yield MissingPath(module[1].replace(".", "/"), is_python_module=True)
        elif folder := re.search(r"can't cd to (.+)", line):
            yield MissingPath(folder[1].removesuffix(": No such file or directory"))
        elif _NO_FILE.search(line):
            names_a_file = re.search(r"(?i)no such file|ENOENT", line)
            for quoted, bare, said_absent in _PATH.findall(line):
                path = quoted or bare.rstrip(".")
                # One plain word, such as `build`, is a path only where the line leaves no doubt.
                if "/" in path or "." in path or said_absent or (quoted and names_a_file):
                    yield MissingPath(path)


def lacks_network(lines: Iterable[str]) -> bool:
    return any(_NO_NETWORK.search(line) and not _ASIDE.search(line) for line in lines)
