"""Name the failing tests in a check's log."""

import re

from tm.config.profiles import profiles

# Cutting lines bounds what any pattern can cost on one, so the time is linear in the log.
MAX_LINE = 400
ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def failing_tests(log: str) -> list[str]:
    """In the log's order, each once."""
    text = "\n".join(line[:MAX_LINE].rstrip() for line in ESCAPE_SEQUENCE.sub("", log).splitlines())
    matches = [
        match
        for profile in profiles()
        for pattern in profile.tests.failures
        for match in re.finditer(pattern, text, re.MULTILINE)
    ]
    matches.sort(key=lambda match: match.start())
    return list(dict.fromkeys(" ".join(" ".join(match.groups()).split()) for match in matches))
