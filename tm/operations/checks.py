"""Check versions of a project: the approval gate, recorded results, and the record of new ones."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from threading import Event
from typing import Self

from tm.capture import known_secrets
from tm.model.errors import DamagedError
from tm.model.run import Effort, Run, Verdict
from tm.model.settings import FILE_NAME, HOST
from tm.operations.project import Project
from tm.operations.refs import Version, manifest_of
from tm.store import audit, growth, runs
from tm.verify import downloads, isolation, registry
from tm.verify.log import Log
from tm.verify.pool import Pool, Task
from tm.verify.runner import Runner
from tm.verify.verdict import Facts, judge
from tm.verify.world import World
from tm_sandbox.protocol import Unavailable

_RUN_BYTES = 1 << 20
"""A guess at what a run adds in logs and caches, so that gc comes round."""


@dataclass(frozen=True)
class Options:
    jobs: int | None = None
    fresh: bool = False
    """Reuse no recorded result and no finished setup."""
    started: Callable[[str], None] = lambda ref: None
    finished: Callable[[Run], None] = lambda run: None
    stop: Event = field(default_factory=Event)


def gate(project: Project) -> World | Unavailable:
    """The world that checks run in, or why none may run."""
    written = project.written()
    if project.lapse:
        empty = written and not written[0].command
        fix = (
            f"Set verify.command in {FILE_NAME}, then run tm init." if empty else "tm init shows it and asks."
        )
        return Unavailable(project.lapse, fix)
    assert project.approval
    backend = isolation.choose(project.settings, project.approval.isolation == HOST)
    if isinstance(backend, Unavailable):
        return backend
    world = World(project.root, project.store.path(downloads.FOLDER), project.settings, backend)
    return world.obstacle() or world


def blocked_run(ref: str, why: Unavailable) -> Run:
    return Run(ref, *judge(Facts(blocked=why)), time=time.time())


class Checks:
    """The `check` that searches are given. Equal content runs once, unless asked for again."""

    def __init__(self, project: Project, world: World, options: Options) -> None:
        self.executed = 0
        self._project = project
        self._world = world
        self._options = options
        self._check_key = project.check_key
        self._answers: dict[str, Run] = {}
        secrets = registry.credentials(os.environ)
        scrub = known_secrets.redactor(project.root, project.store, world.settings.plain, secrets)
        self._runner = Runner(project.store, world, scrub)
        private = world.settings.network == "deny" and world.backend.promises.private_loopback
        self._pool = Pool(options.jobs or (min(os.cpu_count() or 1, 4) if private else 1), options.stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    def __call__(
        self, version: Version, effort: Effort, upcoming: Iterable[tuple[Version, Effort]] = (), /
    ) -> Run:
        self._options.started(version.id)
        run = self._known(version, effort)
        if not run:
            run = self._pool.result(self._task(version, effort), self._ahead(upcoming))
            self._answers[version.content] = run
        run = run._replace(id=version.id, reused=run.reused or run.id != version.id)
        self._options.finished(run)
        return run

    def _ahead(self, upcoming: Iterable[tuple[Version, Effort]]) -> Iterator[Task]:
        for version, effort in islice(upcoming, 12):
            if not self._known(version, effort):
                yield self._task(version, effort)

    def _known(self, version: Version, effort: Effort) -> Run | None:
        if effort == Effort.AGAIN:
            return None
        found = [self._answers[version.content]] if version.content in self._answers else []
        if not self._options.fresh and not self._pool.holds((version.content, effort)):
            history = runs.history(self._project.store, self._key(version))
            recorded = sorted(history, key=lambda run: run.certified)[-1:]
            found += [r._replace(reused=True) for r in recorded if r.verdict in (Verdict.PASS, Verdict.FAIL)]
        return next((run for run in found if run.certified or effort == Effort.QUICK), None)

    def _key(self, version: Version) -> runs.Key:
        plain = {}
        if self._world.settings.plain:
            with suppress(DamagedError):  # The run itself reports that.
                plain = manifest_of(self._project, version).plain
        return runs.Key(version.content, self._check_key, self._world.key(plain))

    def _task(self, version: Version, effort: Effort) -> Task:
        def start(cancel: Event) -> Run:
            try:
                manifest = manifest_of(self._project, version)
            except DamagedError as error:
                return self._runner.conclude(version.id, Facts(damage=error.message), Log())
            return self._runner.run(version.id, manifest, cancel)

        return Task((version.content, effort), start, lambda run: self._record(version, run))

    def _record(self, version: Version, run: Run) -> None:
        store = self._project.store
        self.executed += 1
        with store.db.transaction():
            if run.verdict != Verdict.BLOCKED:
                runs.record(store, self._key(version), run)
            growth.add_quietly(store, _RUN_BYTES)
            how = "unconfined" if run.isolation == HOST else run.isolation
            audit.record(store, "run", f"{run.id} {run.verdict} ({how}, network {run.network}): {run.reason}")
