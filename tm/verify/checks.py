"""The `check` that verify and the searches are given: recorded results, new runs, and their record."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Self, TypeVar

from tm.changes.overlay import Overlay
from tm.model.errors import DamagedError, UsageError
from tm.model.run import Effort, Run, Verdict
from tm.model.save_point import Manifest
from tm.model.settings import HOST
from tm.project.project import Project
from tm.project.versions import Version, manifest_of
from tm.secrets import known_secrets
from tm.secrets.classifier import Classifier
from tm.store import audit, growth, runs, save_points, state
from tm.store.listing import derive
from tm.store.manifests import digest
from tm.store.reader import Reader
from tm.verify.log import Log
from tm.verify.pool import Pool, Task
from tm.verify.reuse import setups
from tm.verify.runner import Runner
from tm.verify.scratch import scratch_folder
from tm.verify.verdict import RunFacts
from tm.verify.world import registry
from tm.verify.world.world import World

R = TypeVar("R")
_REUSABLE = {Verdict.PASS, Verdict.FAIL}
_RUN_BYTES = 1 << 20
"""A guess at what a run adds in logs and caches, so that gc comes round."""


@dataclass(frozen=True)
class CheckOptions:
    command: str | None = None
    overlay: tuple[str, ...] = ()
    overlay_from: str | None = None
    approve_hash: str | None = None
    jobs: int | None = None
    fresh: bool = False
    """Reuse no recorded result and no finished setup."""
    started: Callable[[str], None] = lambda ref: None
    finished: Callable[[Run], None] = lambda run: None
    stop: Event = field(default_factory=Event)

    @property
    def custom(self) -> bool:
        return bool(self.command or self.overlay)


class OutOfRunsError(Exception):
    pass


class _OverturnedError(Exception):
    """A run from scratch disagreed with a reused setup that this search had relied on."""


class Checks:
    """Equal content runs once, unless it is asked for again."""

    def __init__(self, project: Project, world: World, options: CheckOptions) -> None:
        if options.overlay_from and not options.overlay:
            raise UsageError("--overlay-from needs --overlay PATH.")
        self.executed = 0
        self.max_runs: int | None = None
        self._project = project
        self._world = world
        self._options = options
        self._overlay = Overlay(project, options.overlay, options.overlay_from) if options.overlay else None
        self._check_key = project.check_key
        if options.custom:
            self._check_key = digest([project.check_key, world.settings.command, options.overlay])
        self._answers: dict[runs.Key, Run] = {}
        self._keys: dict[tuple[str, str], runs.Key] = {}
        self._discredited: set[str | None] = set()
        self._quick = not options.fresh
        secrets = registry.credentials(project.environ)
        self._scrub = known_secrets.redactor(project.root, project.store, world.settings.plain, secrets)
        self._runner = Runner(project.store, world, self._scrub)
        self._held = ExitStack()
        kept_in = Path(project.store.folder)
        if world.settings.registry_auth:  # What such a setup leaves may hold credentials.
            kept_in = self._held.enter_context(scratch_folder(project.home))
        self._setups = setups.Setups(kept_in / setups.FOLDER)
        private = world.settings.network == "deny" and world.backend.promises.private_loopback
        self._pool = Pool(
            options.jobs or (min(os.cpu_count() or 1, 4) if private else 1), options.stop, not private
        )
        self._held.callback(self._pool.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def search(self, algorithm: Callable[[], R]) -> R:
        """Run a search, and once more with no reused setup if one misled it."""
        try:
            return algorithm()
        except _OverturnedError:
            return algorithm()

    def known_passes(self) -> set[str]:
        """Contents on record as passing, as a hint of where to start."""
        verdicts = runs.verdicts(self._project.store, self._check_key)
        return {content for content, standing in verdicts.items() if standing.verdict == Verdict.PASS}

    def __call__(
        self, version: Version, effort: Effort, upcoming: Iterable[tuple[Version, Effort]] = (), /
    ) -> Run:
        self._options.started(version.id)
        version, effort = self._as_run(version, effort)
        run = self._known(version, effort)
        if not run:
            if self.max_runs is not None and self.executed >= self.max_runs:
                raise OutOfRunsError
            ahead = self._ahead(upcoming if self.max_runs is None else ())
            run = self._pool.result(self._task(version, effort), ahead)
        misled = any(answer.setup in self._discredited for answer in self._answers.values())
        self._answers[self._key(version)] = run
        run = run._replace(
            id=version.id, reused=run.reused or run.id != version.id, flaky=self._is_flaky(version)
        )
        self._options.finished(run)
        if misled:
            self._quick = False
            self._answers = {key: answer for key, answer in self._answers.items() if answer.certified}
            self._pool.clear()
            raise _OverturnedError
        return run

    def _as_run(self, version: Version, effort: Effort) -> tuple[Version, Effort]:
        # With no setup to reuse, every run is from scratch.
        if effort == Effort.QUICK and not (self._quick and self._world.settings.setup):
            effort = Effort.CERTIFIED
        return self._overlay.lay_over(version) if self._overlay else version, effort

    def _ahead(self, upcoming: Iterable[tuple[Version, Effort]]) -> Iterator[Task]:
        for asked in islice(upcoming, 12):
            if not self._known(*(planned := self._as_run(*asked))):
                yield self._task(*planned)

    def _known(self, version: Version, effort: Effort) -> Run | None:
        if effort == Effort.AGAIN:
            return None
        key = self._key(version)
        found = [self._answers[key]] if key in self._answers else []
        if not self._options.fresh and not self._pool.holds((key, effort)):
            standing = sorted(self._history(version), key=lambda run: run.certified)[-1:]
            if not self._is_flaky(version):
                found += [run._replace(reused=True) for run in standing if run.verdict in _REUSABLE]
        return next((run for run in found if run.certified or effort == Effort.QUICK), None)

    def _history(self, version: Version) -> list[Run]:
        return runs.history(self._project.store, self._key(version))

    def _is_flaky(self, version: Version) -> bool:
        return {run.verdict for run in self._history(version) if run.certified} >= _REUSABLE

    def _key(self, version: Version) -> runs.Key:
        if (name := (version.id, version.content)) not in self._keys:
            world = ""
            with suppress(DamagedError):  # The run itself reports that.
                manifest = manifest_of(self._project, version)
                # Builds take their version from tags, so equal files under other tags are another run.
                world = digest([self._world.key(manifest.plain), [tag.name for tag in manifest.git.tags]])
            self._keys[name] = runs.Key(version.content, self._check_key, world)
        return self._keys[name]

    def _without_secrets(self, manifest: Manifest) -> Manifest:
        """A file that has been declared secret since it was saved still does not reach the check."""
        store, classifier = self._project.store, Classifier(self._world.settings)
        declared = list(filter(classifier.is_config, state.SECRET_FILES.get(store)))
        with Reader(store) as reader:
            held = [path for path in declared if reader.entry(manifest.tree, path)]
        return derive(store, manifest, dict.fromkeys(held)) if held else manifest

    def _task(self, version: Version, effort: Effort) -> Task:
        def start(cancel: Event) -> Run:
            try:
                manifest = self._without_secrets(manifest_of(self._project, version))
                run = self._runner.run(
                    version.id, manifest, cancel, self._setups if effort == Effort.QUICK else None
                )
            except DamagedError as error:
                run = self._runner.conclude(version.id, RunFacts(damage=error.message), Log())
            return run._replace(custom=self._options.custom)

        return Task((self._key(version), effort), start, lambda run: self._record(version, run))

    def _record(self, version: Version, run: Run) -> None:
        store = self._project.store
        self.executed += 1
        if run.certified:
            for earlier in self._history(version):
                if earlier.setup and earlier.verdict != run.verdict:
                    self._discredit(earlier.setup)
        with store.db.transaction():
            if run.verdict != Verdict.BLOCKED and run.setup not in self._discredited:
                runs.record(store, self._key(version), run)
            if not run.custom and self._is_flaky(version):
                save_points.mark_flaky(store, version.content)
            growth.add_quietly(store, _RUN_BYTES)
            audit.record(store, "run", self._scrub(self._describe(run)))

    def _discredit(self, setup: str) -> None:
        self._discredited.add(setup)
        runs.forget_setup(self._project.store, setup)
        with scratch_folder(self._project.home) as scratch:
            self._setups.drop(setup, scratch)

    def _describe(self, run: Run) -> str:
        how = ["unconfined" if run.isolation == HOST else run.isolation, f"network {run.network}"]
        how += ["setup reused"] * bool(run.setup)
        how += [f"--command {self._options.command}"] * bool(self._options.command)
        how += [f"--overlay {path}" for path in self._options.overlay]
        return f"{run.id} {run.verdict} ({', '.join(map(str, how))}): {run.reason}"
