"""Leave out of a probe the linters, type checkers and coverage reports around the tests.

`runners/linters.sh` holds the rules. The plugins for Node and Python ask it as such a program starts, and
it stands on PATH for the programs that are written in neither.
"""

import re

from tm.verify.results.runners.wrappers import stand_in_for, write_wrapper
from tm.verify.results.watching import Watch

_ON_PATH = {
    "ruff": r"\bruff\b",
    "cargo": r"\bclippy\b|(?i:cargo)\W+fmt\b",
    "go": r"(?i:\bgo)\W+vet\b",
    "golangci-lint": r"\bgolangci-lint\b",
    "staticcheck": r"\bstaticcheck\b",
    "shellcheck": r"\bshellcheck\b",
}
_UNMARKED_TESTS = re.compile(r"\bbun +test\b|\b(?:mvnw?|gradlew?)\b")


def skip_in_a_probe(watch: Watch) -> None:
    # Under some runners, a linter that a test starts looks just like one that the command starts.
    if not watch.only or watch.settings.reports or _UNMARKED_TESTS.search(watch.scripts):
        return
    write_wrapper(watch, "linters", "is-needless", "linters.sh")
    for program, mention in _ON_PATH.items():
        if re.search(mention, watch.scripts):
            stand_in_for(watch, program, "linters", "linters.sh")
