"""Run one check on version after version, with what those runs share: finished setups and the redactor."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event

from tm.model.errors import DamagedError
from tm.model.run import WARM, Effort, Run
from tm.model.run_view import reason_for
from tm.model.save_point import Manifest
from tm.model.settings import HOST
from tm.model.tests import TestResult
from tm.model.text import count
from tm.project.project import Project
from tm.project.versions import Version
from tm.secrets.classifier import Classifier
from tm.secrets.outgoing import Level, Policy
from tm.secrets.values import without_credentials
from tm.store import audit, state
from tm.store.listing import derive
from tm.store.reader import Reader
from tm.verify.log import Log
from tm.verify.not_given import newly_needed
from tm.verify.options import CheckOptions
from tm.verify.probe_log import as_probe
from tm.verify.reuse import setups
from tm.verify.reuse.workplace import WarmCopies
from tm.verify.runner import Runner
from tm.verify.scratch import scratch_folder
from tm.verify.setting_up import Reuse
from tm.verify.verdict import RunFacts
from tm.verify.world import registry
from tm.verify.world.world import World


class Executor:
    def __init__(self, project: Project, world: World, options: CheckOptions) -> None:
        self._project = project
        self._store = project.store
        self._options = options
        self._classifier = Classifier(world.settings)
        credentials = registry.credentials(project.environ)
        self._redact = Policy(project.root, project.store, world.settings, Level.STORED, credentials).text
        self.runner = Runner(project.store, world, self._redact, typed_command=bool(options.command))
        self._cleanup = ExitStack()
        kept_in = Path(project.store.folder)
        if world.settings.registry_auth:  # What such a setup leaves may hold credentials.
            kept_in = self._cleanup.enter_context(scratch_folder(project.home))
        self.warm_copies: WarmCopies | None = None
        self._setups = setups.Setups(kept_in / setups.FOLDER)

    def close(self) -> None:
        if self.warm_copies:
            self.warm_copies.close()
        self._cleanup.close()

    def run(
        self,
        version: Version,
        effort: Effort,
        cancel: Event,
        only: Sequence[TestResult] = (),
        warm: bool = False,
    ) -> Run:
        """Check a version, with `warm` in a warm copy if there is one. Threads may call this at once."""
        try:
            manifest = self._without_secrets(version.manifest)
            reusable = self._setups if effort in (Effort.QUICK, Effort.REPEAT) else None
            lacked = partial(newly_needed, self._project, version)
            run = self.runner.run(manifest, cancel, Reuse(reusable, self.warm_copies, warm), only, lacked)
        except DamagedError as error:
            run = self.runner.conclude(RunFacts(damage=error.message), Log())
        return replace(run, custom=self._options.custom)

    def drop_setup(self, name: str) -> None:
        with scratch_folder(self._store.home) as scratch:
            self._setups.drop(name, scratch)

    def audit(self, version: Version, run: Run, only: Sequence[TestResult]) -> None:
        """Write what ran, and how, to the audit log."""
        run = as_probe(run) if only else run
        how = ["unconfined" if run.isolation == HOST else str(run.isolation), f"network {run.network}"]
        if run.setup:
            how.append("a warm copy" if run.setup == WARM else "setup reused")
        if only:
            how.append(f"a probe of {count(len(only), 'test')}")
        if self._options.command:
            how.append(f"--command {self._options.command}")
        how += [f"--overlay {path}" for path in self._options.overlay]
        summary = f"{version.id} {run.verdict} ({', '.join(how)}): {reason_for(run)}"
        audit.record(self._store, "run", self._redact(summary))

    def _without_secrets(self, manifest: Manifest) -> Manifest:
        """Take out of a version the files since declared secret, and plain values that are credentials."""
        manifest = manifest._replace(plain=without_credentials(manifest.plain))
        declared = list(filter(self._classifier.is_config, state.SECRET_FILES.get(self._store)))
        with Reader(self._store) as reader:
            held = [path for path in declared if reader.entry(manifest.tree, path)]
        return derive(self._store, manifest, dict.fromkeys(held)) if held else manifest
