"""How likely a change is to have caused a failure. A wrong guess costs runs, and never the answer."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from tm.model.run import Run
from tm.search.goal import Goal
from tm.verify.log import last_lines

_PLACE = re.compile(r"""([\w./@+-]{1,200}\.\w{1,6})(?:", line |:|\()(\d{1,7})""")
_LOG_LINES = 60
_PROSE = (".md", ".rst", ".adoc")


class Suspicion:
    def __init__(self, goal: Goal, failure: Run, probes: Iterable[Run] = ()) -> None:
        """`probes` ran only the goal's tests, and may say which files those ran."""
        frames = [frame for test in goal.tests[:5] for frame in test.frames]
        text = "\n".join(frames or last_lines(failure.log, _LOG_LINES))
        self.places = [(path, int(line)) for path, line in reversed(_PLACE.findall(text))]
        """The files and lines that the failure names, the innermost first. A path may begin anywhere."""
        self._named = {f"/{path}" for path, _ in self.places}
        self._test_files = {test.file for test in goal.tests}
        self._words = {word for file in self._test_files for word in re.split(r"[/._-]", file)}
        self._ran = {path for run in probes if run.report for path in run.report.ran}

    def of_file(self, path: str) -> float:
        if path not in self._test_files and any(named.endswith(f"/{path}") for named in self._named):
            return 8
        if path in self._ran or path in self._test_files or PurePosixPath(path).stem in self._words:
            return 4
        return 0.25 if path.endswith(_PROSE) else 0.5 if self._ran else 1

    def of_step(self, paths: Iterable[str]) -> float:
        return max(map(self.of_file, paths), default=1)
