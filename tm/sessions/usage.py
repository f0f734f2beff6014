"""Copy token counts from agents' transcripts into the store, since agents delete their transcripts."""

from contextlib import suppress

from tm.agents import adapter
from tm.agents.base import Transcript
from tm.model.files import stamp
from tm.store import token_usage
from tm.store.store import Store


def refresh(store: Store) -> None:
    """Read the transcripts that have changed. The oldest goes first, because a fork repeats its messages."""
    for file in token_usage.transcripts(store):
        now = stamp(file.path)
        if now and now != file.stamp:
            with suppress(OSError):
                _keep(store, file.session, adapter(file.agent).transcript(file.path), now)


def _keep(store: Store, session: int, transcript: Transcript, read: tuple[int, ...]) -> None:
    with store.db.transaction():
        if transcript.usage:
            token_usage.clear(store, session)
        for usage in transcript.usage:
            token_usage.add(store, session, usage)
        for key in transcript.failed_calls:
            token_usage.mark_failed(store, session, key)
        # A fork's own cost includes what its parent spent, so it is not used.
        is_fork = len(token_usage.of_session(store, session)) != len(transcript.usage)
        token_usage.mark_read(store, session, read, {} if is_fork else transcript.costs)
