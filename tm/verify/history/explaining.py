"""Add to a run what the records say about it. Nothing is run."""

import shlex
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from tm.model.errors import TmError
from tm.model.run_view import RunView
from tm.model.save_point import Manifest
from tm.model.tests import TestStatus
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.search.goal import results_of
from tm.store import runs, state
from tm.store.reader import Reader
from tm.store.state import Weakening
from tm.verify.history.comparing import compare
from tm.verify.history.records import Checked, before_baseline, since_baseline

_SHOWN_FOR_SECONDS = 86400


def standing_run(project: Project, version: Version) -> RunView | None:
    """Give the run whose verdict stands for a version, with its regressions and weakened tests."""
    run = runs.standing(project.store, version.content, project.check_key)
    return with_history(project, version, RunView.of(version.id, run)) if run else None


def with_history(project: Project, version: Version, run: RunView) -> RunView:
    if run.custom:
        return run
    earlier = (
        since_baseline(project, project.check_key, version) if run.tests or not run.failing_tests else []
    )
    found = compare(
        project.store, Checked(version, run), earlier, before_baseline(project, project.check_key, earlier)
    )
    return with_weakenings(project, version.content, found.shown_in(run))


def with_weakenings(project: Project, content: str, run: RunView) -> RunView:
    found = [each for each in state.WEAKENINGS.get(project.store) if each.content == content]
    return replace(run, weakened_tests=tuple(each.words for each in found), recheck=recheck(run.id, found))


def recheck(ref: str, found: list[Weakening]) -> str | None:
    """Give the command that runs a version against the earlier tests."""
    if not found or not found[0].paths:
        return None
    return f"tm verify {ref} {overlay_options(found[0].paths)} --overlay-from {found[0].earlier}"


def overlay_options(paths: Iterable[str]) -> str:
    return " ".join(f"--overlay {shlex.quote(path)}" for path in paths)


def standing_weakenings(project: Project, now: Manifest, run: RunView | None) -> list[str]:
    """List how the tests have been weakened in the past day, unless that has been put right."""
    results = results_of(run) if run else {}

    def stands(each: Weakening) -> bool:
        if each.lost_test in results:
            return results[each.lost_test].status == TestStatus.SKIPPED
        with suppress(TmError), Reader(project.store) as reader:
            if each.lost_test and not each.paths:
                return not reader.entry(now.tree, each.lost_test)
            then = Refs(project, "status").resolve(each.earlier).manifest
            return any(reader.entry(then.tree, path) != reader.entry(now.tree, path) for path in each.paths)
        return False

    recent = (w for w in state.WEAKENINGS.get(project.store) if w.time > time.time() - _SHOWN_FOR_SECONDS)
    return list(dict.fromkeys(each.words for each in reversed(list(recent)) if stands(each)))
