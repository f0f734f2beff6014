"""Quick questions about the journal of restores, for hooks, which mostly need no more of it."""

from tm.store.store import Store


def has_unfinished(store: Store) -> bool:
    return bool(store.db.value("SELECT 1 FROM restores WHERE plan IS NOT NULL"))


def any_since(store: Store, number: int) -> bool:
    """Say whether a restore has finished after the one with this number."""
    return bool(store.db.value("SELECT 1 FROM restores WHERE number > ? AND plan IS NULL", number))
