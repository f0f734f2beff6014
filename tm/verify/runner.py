"""One run: make a copy, run setup and the command in the sandbox, and judge what happened."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event

from tm.config.globs import Globs
from tm.model.errors import CancelledError, DamagedError, TmError, is_disk_full
from tm.model.logs import Logger
from tm.model.reasons import Why
from tm.model.run import Phase, PhaseName, Run, VerdictCause
from tm.model.run_view import reason_for
from tm.model.save_point import FOLDER, Manifest
from tm.model.tests import TestReport, TestResult, TestStatus
from tm.model.text import listed
from tm.restore.copy import copy_out
from tm.store.manifests import digest
from tm.store.reader import Reader
from tm.store.store import Store
from tm.verify.disk_space import DiskWatch
from tm.verify.log import Log
from tm.verify.not_given import FailedCommand
from tm.verify.results.collector import Collector
from tm.verify.results.failures import failing_tests, unwrapped
from tm.verify.reuse.setup_trace import Trace, UntraceableError
from tm.verify.reuse.setups import Setups
from tm.verify.scratch import scratch_folder
from tm.verify.verdict import NotGiven, RunFacts, judge
from tm.verify.world import downloads, private_git
from tm.verify.world.world import World
from tm_sandbox.protocol import Cancelled, Exited, Job, Share, Unavailable

logger = Logger(__name__)
_MOST_NAMED = 200


@dataclass
class _Attempt:
    manifest: Manifest
    scratch: Path
    cancel: Event
    facts: RunFacts
    seconds_left: float
    find_not_given: Callable[[FailedCommand], NotGiven | None]
    log: Log = field(default_factory=Log)
    reused_setup: str | None = None
    only: Sequence[TestResult] = ()
    report: TestReport | None = None

    @property
    def is_set_up(self) -> bool:
        return bool(self.reused_setup or (self.facts.setup and self.facts.setup.exit_code == 0))


class Runner:
    def __init__(
        self, store: Store, world: World, scrub: Callable[[str], str], *, typed_command: bool
    ) -> None:
        self._typed_command = typed_command
        self._store = store
        self._world = world
        self._scrub = scrub
        self.command_seconds: float | None = None
        """A limit for the command alone, where a search knows how long it should take."""

    def run(
        self,
        manifest: Manifest,
        cancel: Event,
        setups: Setups | None,
        only: Sequence[TestResult],
        find_not_given: Callable[[FailedCommand], NotGiven | None],
    ) -> Run:
        """Check one version. With `setups` it may reuse a finished setup, and is then not certified."""
        started, limit = time.monotonic(), self._world.settings.timeout
        # Environments hold their own path, so where the copy keeps its real one, that must recur.
        with scratch_folder(self._store.home, digest(str(self._world.project))[:8]) as scratch:
            facts = RunFacts(typed_command=self._typed_command)
            attempt = _Attempt(manifest, scratch, cancel, facts, limit, find_not_given, only=only)
            try:
                with DiskWatch(scratch) as disk:
                    self._make_copy(manifest, scratch, facts)
                    if not facts.damage and not facts.gaps:
                        self._execute(attempt, setups)
                facts.disk_full = not facts.has_passed and disk.filled_up(attempt.log)
            except (OSError, TmError) as error:
                if not is_disk_full(error):
                    raise
                facts.disk_full, facts.command = True, None
        run = self.conclude(attempt.facts, attempt.log, attempt.report)
        return replace(
            run,
            seconds=round(time.monotonic() - started, 2),
            certified=run.certified and not attempt.reused_setup,
            setup=attempt.reused_setup,
            overridden=tuple(
                key
                for key, saved in manifest.plain.items()
                if self._store.home.environ.get(key, saved) != saved
            ),
        )

    def conclude(self, facts: RunFacts, log: Log, report: TestReport | None = None) -> Run:
        """Judge the facts, and write the log."""
        limit = self._world.settings.timeout
        if self.command_seconds and facts.command:
            limit = min(limit, round(self.command_seconds))
        judgement = replace(judge(facts), time_limit=limit)
        log.note(f"\n[tm: {judgement.verdict}. {reason_for(judgement)}]")
        text = log.text(self._scrub)
        path = self._store.path("logs", f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}.log")
        Path(path).write_text(text, encoding="utf-8")
        failed = report.having(TestStatus.FAILED) if report else []
        if not failed and judgement.cause in (VerdictCause.FAILED, VerdictCause.NOT_GIVEN):
            failed = list(map(self._scrub, failing_tests(log.text(str))[:_MOST_NAMED]))
        return replace(
            judgement,
            isolation=self._world.backend.name,
            network=self._world.settings.network,
            image=self._world.backend.identity() or None,
            log=path,
            failing_tests=tuple(failed[:_MOST_NAMED]),
            report=report,
            time=time.time(),
            certified=not facts.blocked,
        )

    def _make_copy(self, manifest: Manifest, scratch: Path, facts: RunFacts) -> None:
        copy, excluded = str(scratch / "copy"), Globs(self._world.settings.exclude)
        try:
            with Reader(self._store) as reader:
                absent = copy_out(reader, manifest, copy).gaps
        except DamagedError as error:
            facts.damage = error.message
            return
        if damaged := [path for path, why in absent.items() if why.code == Why.OBJECT_DAMAGED]:
            facts.damage = f"The saved bytes of {listed(damaged)} do not match their hash."
        gaps = manifest.gaps | absent
        facts.gaps = {path: why for path, why in gaps.items() if not excluded.match(path, folder=True)}
        if not facts.gaps and not absent:
            private_git.create(self._store, manifest, copy)

    def _execute(self, attempt: _Attempt, setups: Setups | None) -> None:
        layers: list[Share] = []
        with ExitStack() as held:
            if self._world.settings.setup and setups:
                layers = self._reuse_or_set_up(attempt, setups, held)
            elif self._world.settings.setup:
                logger.debug("setup is not reused: this run must be from scratch")
                self._set_up(attempt)
            if self._world.settings.setup and not attempt.is_set_up:
                return
            self._run_command(attempt, layers)

    def _run_command(self, attempt: _Attempt, layers: list[Share]) -> None:
        world = self._world
        attempt.log.note(heading := f"$ {world.settings.command}")
        seconds = min(attempt.seconds_left, self.command_seconds or attempt.seconds_left)
        job = world.command_job(attempt.scratch, attempt.manifest.plain, seconds, layers)
        env, places = dict(job.env), world.backend.places(job.scratch, job.project, job.home)
        collector = Collector(world.settings, attempt.scratch, places, env, attempt.only)
        phase = self._start(PhaseName.COMMAND, replace(job, env=env), attempt, collector)
        if phase and phase.exit_code:
            phase = replace(phase, exit_code=unwrapped(phase.exit_code, attempt.log.text(str)))
        attempt.facts.command = phase
        if found := collector.finish(self._scrub):
            attempt.report, attempt.facts.tests = found
        if phase and not attempt.facts.has_passed and (phase.exit_code or attempt.facts.has_failed_test):
            output = attempt.log.text(str).rpartition(heading + "\n")[2]
            failed = FailedCommand(output, attempt.report, attempt.scratch / "copy", places.copy, env.keys())
            attempt.facts.not_given = attempt.find_not_given(failed)

    def _reuse_or_set_up(self, attempt: _Attempt, setups: Setups, held: ExitStack) -> list[Share]:
        manifest, scratch = attempt.manifest, attempt.scratch
        key, state = self._world.setup_key(scratch, manifest.plain), manifest.git
        git: list[str | int] = [state.branch, *(part for tag in state.tags for part in tag[:2])]
        with Reader(self._store) as reader:
            inventory = {
                path: f"{e.kind} {manifest.mode(path, e.kind)} {'' if e.kind == FOLDER else e.oid}"
                for path, e in reader.walk(manifest.tree)
            }
        inventory |= {path: f"{FOLDER} {manifest.mode(path, FOLDER)} " for path in manifest.empty_folders}
        with ExitStack() as looking:
            if finished := looking.enter_context(setups.find(key, inventory, git, attempt.cancel)):
                held.enter_context(looking.pop_all())
                attempt.log.note("[tm: setup is reused from an earlier run]")
                attempt.reused_setup = finished.name
                return finished.place(scratch)
            trace = Trace(scratch / "copy") if setups.worth_keeping else None
            self._set_up(attempt)
            if trace and attempt.is_set_up:
                try:
                    setups.keep(key, scratch, *trace.finish(inventory, git, self._world.settings.setup))
                except (UntraceableError, OSError) as why:
                    logger.debug("this setup is not kept, and will not be reused: %s", why)
            elif not trace:
                logger.debug("this setup is not kept: none of the last few could be reused")
        return []

    def _set_up(self, attempt: _Attempt) -> None:
        attempt.log.note(f"$ {self._world.settings.setup}")
        with downloads.in_use(self._store):
            job = self._world.setup_job(attempt.scratch, attempt.manifest.plain, attempt.seconds_left)
            attempt.facts.setup = self._start(PhaseName.SETUP, job, attempt)

    def _start(
        self, name: PhaseName, job: Job, attempt: _Attempt, collector: Collector | None = None
    ) -> Phase | None:
        """Run one phase in the sandbox. Gives None if the sandbox did not start."""

        def output(data: bytes) -> None:
            attempt.log.add(data)
            if collector:
                collector.add_output(data)

        started = time.monotonic()
        outcome = self._world.backend.run(job, output, attempt.cancel)
        seconds = time.monotonic() - started
        logger.debug("%s ended after %.2f s: %s", name, seconds, outcome)
        attempt.seconds_left = max(attempt.seconds_left - seconds, 0.01)
        match outcome:
            case Cancelled():
                raise CancelledError
            case Unavailable():
                attempt.facts.blocked = outcome
                return None
        return Phase(name, round(seconds, 2), outcome.code if isinstance(outcome, Exited) else None)
