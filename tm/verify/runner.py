"""One run: make a copy, run setup and the command in the sandbox, and judge what happened."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from threading import Event

from tm.config.globs import Globs
from tm.model.errors import CancelledError, DamagedError
from tm.model.run import Run, Verdict
from tm.model.save_point import Manifest
from tm.model.text import listed
from tm.restore.copy import DAMAGED, copy_out
from tm.store.reader import Reader
from tm.store.store import Store
from tm.verify import downloads, private_git
from tm.verify.failures import failing_tests
from tm.verify.log import Log
from tm.verify.scratch import scratch_folder
from tm.verify.verdict import Facts, judge
from tm.verify.world import World
from tm_sandbox.protocol import Cancelled, Exited, Job, TimedOut, Unavailable


class Runner:
    def __init__(self, store: Store, world: World, scrub: Callable[[str], str]) -> None:
        self._store = store
        self._world = world
        self._scrub = scrub

    def run(self, ref: str, manifest: Manifest, cancel: Event) -> Run:
        started, log = time.monotonic(), Log()
        facts = Facts(limit=self._world.settings.timeout)
        with scratch_folder() as scratch:
            self._make_copy(manifest, scratch, facts)
            if not facts.damage and not facts.gaps:
                self._execute(manifest, scratch, facts, log, cancel)
        return self.conclude(ref, facts, log)._replace(seconds=round(time.monotonic() - started, 2))

    def conclude(self, ref: str, facts: Facts, log: Log) -> Run:
        judgement = judge(facts)
        log.note(f"\n[tm: {judgement.verdict}. {judgement.reason}]")
        text = log.text(self._scrub)
        path = self._store.path("logs", f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}.log")
        Path(path).write_text(text, encoding="utf-8")
        return Run(
            ref,
            *judgement,
            isolation=self._world.backend.name,
            network=self._world.settings.network,
            image=self._world.backend.identity() or None,
            log=path,
            failing_tests=tuple(failing_tests(text)[:200]) if judgement.verdict == Verdict.FAIL else (),
            time=time.time(),
            certified=not facts.blocked,
        )

    def _make_copy(self, manifest: Manifest, scratch: Path, facts: Facts) -> None:
        copy, excluded = str(scratch / "copy"), Globs(self._world.settings.exclude)
        try:
            with Reader(self._store) as reader:
                absent = copy_out(reader, manifest, copy)
        except DamagedError as error:
            facts.damage = error.message
            return
        if damaged := [path for path, why in absent.items() if why == DAMAGED]:
            facts.damage = f"The saved bytes of {listed(damaged)} do not match their hash."
        gaps = manifest.gaps | absent
        facts.gaps = {path: why for path, why in gaps.items() if not excluded.match(path, folder=True)}
        if not facts.gaps and not absent:
            private_git.create(self._store, manifest, copy)

    def _execute(self, manifest: Manifest, scratch: Path, facts: Facts, log: Log, cancel: Event) -> None:
        settings, left = self._world.settings, facts.limit
        if settings.setup:
            log.note(f"$ {settings.setup}")
            with downloads.in_use(self._store):
                started = time.monotonic()
                facts.setup = self._start(
                    self._world.setup_job(scratch, manifest.plain, left), facts, log, cancel
                )
                left -= time.monotonic() - started
            if facts.setup != Exited(0):
                return
        log.note(f"$ {settings.command}")
        job = self._world.command_job(scratch, manifest.plain, max(left, 0.01), [])
        facts.command = self._start(job, facts, log, cancel)

    def _start(self, job: Job, facts: Facts, log: Log, cancel: Event) -> Exited | TimedOut | None:
        match outcome := self._world.backend.run(job, log.add, cancel):
            case Cancelled():
                raise CancelledError
            case Unavailable():
                facts.blocked = outcome
                return None
        return outcome
