"""Pick the hunks that a failure points to. A wrong hint costs a run, and never the answer."""

import re

from tm.model.hunk import Hunk, HunkKind
from tm.model.run import Run
from tm.search.goal import Goal
from tm.verify.log import last_lines

_PLACE = re.compile(r"""([\w./@+-]{1,200}\.\w{1,6})(?:", line |:|\()(\d{1,7})""")
_LOG_LINES = 60


def in_traceback(hunks: list[Hunk], goal: Goal, failure: Run) -> list[Hunk]:
    """List the hunks that hold a line of the failure's frames, the innermost first."""
    frames = [frame for test in goal.tests[:5] for frame in test.frames]
    text = "\n".join(frames or last_lines(failure.log, _LOG_LINES))
    places = [(path, int(line) - 1) for path, line in reversed(_PLACE.findall(text))]
    lines = [hunk for hunk in hunks if hunk.kind == HunkKind.LINES]
    found = (
        hunk
        for path, line in places
        for hunk in lines
        if hunk.start <= line < max(hunk.end, hunk.start + 1) and f"/{path}".endswith(f"/{hunk.path}")
    )
    return list(dict.fromkeys(found))
