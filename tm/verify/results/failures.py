"""Read from a check's log what failed."""

import re

from tm.stacks.profiles import any_of, profiles

# Cutting lines bounds what any pattern can cost on one, so the time is linear in the log.
MAX_LINE = 400
ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def failing_tests(log: str) -> list[str]:
    """List the tests that a log names as failed, each once, in the log's order."""
    text = "\n".join(line[:MAX_LINE].rstrip() for line in ESCAPE_SEQUENCE.sub("", log).splitlines())
    text = any_of((each for profile in profiles() for each in profile.tests.prefixes), re.M).sub("", text)
    matches = [
        match
        for profile in profiles()
        for pattern in profile.tests.failures
        for match in re.finditer(pattern, text, re.MULTILINE)
    ]
    matches.sort(key=lambda match: match.start())
    return list(dict.fromkeys(" ".join(" ".join(match.groups()).split()) for match in matches))


def unwrapped(code: int, log: str) -> int:
    """make exits 2 whatever went wrong, also where a program was not found or is not executable."""
    first = code == 2 and re.search(r"(?m)^g?make(?:\[\d+\])?: \*\*\* \[.{0,400}\] Error (\d+)$", log)
    return int(first[1]) if first and first[1] in ("126", "127") else code
