"""Carry one step's hunks to today's files."""

from typing import NamedTuple

from tm.changes.hunks import step_today
from tm.model.hunk import Hunk
from tm.model.save_point import Manifest
from tm.store.store import Store


class Carried(NamedTuple):
    hunks: list[Hunk]
    is_whole: bool


def carried_step(store: Store, before: Manifest, after: Manifest, today: Manifest) -> Carried:
    """Give the step's hunks that later steps left alone."""
    clean, tangled = step_today(store, before, after, today)
    return Carried(clean, not tangled)
