"""Recorded runs. They belong to content, so equal save points share them."""

import json
import os
from typing import NamedTuple

from tm.model.run import Run, Verdict, VerdictCause
from tm.model.settings import HOST
from tm.store.store import Store


class Key(NamedTuple):
    content: str
    check: str
    """The approval hash, or a digest of a one-off check."""
    world: str
    """A digest of the toolchain, the isolation and the plain values."""


class Standing(NamedTuple):
    verdict: Verdict
    certified: bool
    unconfined: bool

    @property
    def good(self) -> bool:
        return self.verdict == Verdict.PASS and self.certified


def record(store: Store, key: Key, run: Run) -> None:
    store.db.insert(
        "runs",
        content=key.content,
        check_key=key.check,
        world_key=key.world,
        verdict=run.verdict.value,
        certified=run.certified,
        isolation=run.isolation,
        setup=run.setup,
        run=json.dumps(run._replace(log=run.log and os.path.basename(run.log))._asdict()),
    )


def _decode(store: Store, stored: str) -> Run:
    run = Run(**json.loads(stored))
    return run._replace(
        log=run.log and store.path("logs", run.log),
        verdict=Verdict(run.verdict),
        cause=VerdictCause(run.cause),
        failing_tests=tuple(run.failing_tests),
        weakened_tests=(),
        overridden=tuple(run.overridden),
    )


def history(store: Store, key: Key) -> list[Run]:
    """Runs of one content under the same conditions, oldest first."""
    rows = store.db.rows(
        "SELECT run FROM runs WHERE content = ? AND check_key = ? AND world_key = ? ORDER BY number", *key
    )
    return [_decode(store, stored) for (stored,) in rows]


# Of several runs, the newest from scratch stands; one over a reused setup stands only while there is none.
def standing(store: Store, content: str, check: str) -> Run | None:
    stored = store.db.value(
        "SELECT run FROM runs WHERE content = ? AND check_key = ? "
        "ORDER BY certified DESC, number DESC LIMIT 1",
        content,
        check,
    )
    return _decode(store, stored) if stored else None


def verdicts(store: Store, check: str) -> dict[str, Standing]:
    """The standing verdict of each content."""
    rows = store.db.rows(
        "SELECT content, verdict, certified, isolation FROM runs WHERE check_key = ? "
        "ORDER BY certified, number",
        check,
    )
    return {row[0]: Standing(Verdict[row[1]], bool(row[2]), row[3] == HOST) for row in rows}


def forget_setup(store: Store, name: str) -> None:
    store.db.rows("DELETE FROM runs WHERE setup = ?", name)


def ever_passed(store: Store, check: str) -> bool:
    return bool(store.db.value("SELECT 1 FROM runs WHERE check_key = ? AND verdict = 'PASS' LIMIT 1", check))
