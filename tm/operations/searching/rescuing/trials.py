"""Build, run and judge the trials of one rescue. Each set of hunks is judged once."""

from collections.abc import Iterable

from tm.changes.hunks import reversed_in
from tm.changes.respelling import with_one_spelling
from tm.model.errors import BlockedError
from tm.model.hunk import Hunk
from tm.model.run import Effort, Verdict
from tm.model.run_view import RunView
from tm.model.text import count, listed
from tm.operations.searching.rescuing.guard import Guard, TrialOutcome
from tm.operations.searching.rescuing.suspects import Changes
from tm.project.project import Project
from tm.project.versions import Version
from tm.search.check import Check
from tm.search.minimise import Passes
from tm.verify.history.records import Checked


class Trials:
    def __init__(
        self, project: Project, changes: Changes, check: Check[Version], whole: Check[Version], guard: Guard
    ) -> None:
        """`check` may give probes, and `whole` does not."""
        self._project = project
        self._changes = changes
        self._check = check
        self._whole = whole
        self._guard = guard
        self._versions: dict[frozenset[Hunk], Version] = {}
        self.findings: dict[frozenset[Hunk], TrialOutcome] = {}
        """Of the trials that have run."""

    def version(self, hunks: Iterable[Hunk]) -> Version:
        if (chosen := frozenset(hunks)) not in self._versions:
            root, store, today = self._project.root, self._project.store, self._changes.today
            manifest = with_one_spelling(root, store, today, reversed_in(store, today, chosen))
            name = f"less {count(len(chosen), 'hunk')} in {listed(sorted({h.path for h in chosen}), 1)}"
            self._versions[chosen] = Version.of_manifest(name, manifest)
        return self._versions[chosen]

    def needs_a_run(self, chosen: list[Hunk]) -> bool:
        return frozenset(chosen) not in self.findings and not self._changes.flaws(frozenset(chosen))

    def finding(self, chosen: list[Hunk], upcoming: Iterable[list[Hunk]] = ()) -> TrialOutcome:
        """Judge a trial. One that would not parse, or would leave a name dangling, is not run."""
        if (key := frozenset(chosen)) not in self.findings:
            if self._changes.flaws(key):
                return TrialOutcome(mends=False)
            sound = (each for each in upcoming if not self._changes.flaws(frozenset(each)))
            self.findings[key] = self.run(chosen, Effort.QUICK, sound)[1]
        return self.findings[key]

    def run(
        self, chosen: list[Hunk], effort: Effort, upcoming: Iterable[list[Hunk]] = (), *, whole: bool = False
    ) -> tuple[RunView, TrialOutcome]:
        trial = self.version(chosen)
        run = (self._whole if whole else self._check)(
            trial, effort, ((self.version(each), effort) for each in upcoming)
        )
        if run.verdict == Verdict.BLOCKED:
            raise BlockedError(run.reason, run.next)
        paths = {hunk.path for hunk in chosen}
        return run, self._guard.judge(Checked(trial, run), paths, reverses_tests=self.reverses_tests(chosen))

    def asking(self, *, safe: bool, losing_tests: bool = False) -> Passes[Hunk]:
        """Give the question for a search: whether a trial mends it or, with `safe`, also does no harm."""

        def passes(chosen: list[Hunk], upcoming: Iterable[list[Hunk]] = (), /) -> bool:
            found = self.finding(chosen, upcoming)
            if safe and found.mends and found.is_probe:
                # This is the one long run that a result needs, so it is made from scratch at once.
                found = self.findings[frozenset(chosen)] = self.run(chosen, Effort.CERTIFIED, whole=True)[1]
            may_lose = losing_tests or self.reverses_tests(chosen)
            return found.will_do(losing_tests=may_lose) if safe else found.mends

        return passes

    def reverses_tests(self, chosen: Iterable[Hunk]) -> bool:
        return any(map(self._changes.is_test, chosen))

    def switched_off(self) -> list[str]:
        """List the tests that were lost by trials which reversed no test, and would otherwise have done."""
        findings = (found for hunks, found in self.findings.items() if not self.reverses_tests(hunks))
        return sorted({id for found in findings if found.will_do(losing_tests=True) for id in found.loses})

    def smallest(self, *, safe: bool, with_tests: bool) -> list[Hunk] | None:
        """Give the smallest of the trials so far that mends it and, with `safe`, is not known to do harm."""

        def will_do(hunks: frozenset[Hunk], found: TrialOutcome) -> bool:
            if self.reverses_tests(hunks) and not with_tests:
                return False
            return found.will_do(losing_tests=self.reverses_tests(hunks)) if safe else found.mends

        fit = (list(hunks) for hunks, found in self.findings.items() if will_do(hunks, found))
        return min(fit, key=len, default=None)
