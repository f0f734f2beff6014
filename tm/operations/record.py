"""What a hook does: record one signal from an agent, and answer with any news."""

import os
from collections.abc import Mapping

from tm.agents.base import BATCH_END, Adapter, Json, Signal, text_of
from tm.model.event import END, NOTICE, PROMPT, START, TURN_END
from tm.operations.opening import open_project
from tm.project.project import Project
from tm.sessions import news
from tm.sessions.recorder import Recorder
from tm.store import checkouts


def record(root: str, environ: Mapping[str, str], agent: Adapter, payload: Json, signal: Signal) -> Json:
    """Open the project, record the signal, and give the answer for the agent."""
    if signal.kind == PROMPT and signal.text.lstrip().startswith(news.MARK):
        signal = signal._replace(kind=NOTICE)  # Our own words, which some agents hand back as a prompt.
    with open_project(root, environ, lock_against_gc=False) as project:
        if not _may_concern_worktrees(project, agent, payload, signal):
            return handle(project, agent, payload, signal)
        from tm.operations.record_in_worktrees import Delivery

        with Delivery(project, agent, payload, signal) as delivery:
            return _answer(delivery.deliver(), delivery.here, agent, payload, signal)


def handle(project: Project, agent: Adapter, payload: Json, signal: Signal) -> Json:
    """Record a signal in one project, and give the answer."""
    project.store.db.skip_flushes()
    recorder = Recorder(project, agent, signal, text_of(payload, "transcript_path"))
    recorder.record()
    return _answer([(project, recorder.session)], project.root, agent, payload, signal)


def save_without_event(root: str, environ: Mapping[str, str]) -> None:
    """Save the folder for a payload of which too little could be read."""
    from tm.project.saving import save

    with open_project(root, environ, lock_against_gc=False) as project:
        save(project, "hook", label="a step whose payload could not be read", wait=10)


def _may_concern_worktrees(project: Project, agent: Adapter, payload: Json, signal: Signal) -> bool:
    if project.main or checkouts.visits(project.store, signal.session):
        return True
    only_looks = signal.kind == BATCH_END or signal.tool in agent.read_only
    if only_looks and text_of(payload, "cwd") == project.root:
        return False
    from tm import git

    repository = git.enclosing(project.root)
    return repository is not None and os.path.isdir(f"{git.common_dir(repository[1])}/worktrees")


def _answer(
    sessions: list[tuple[Project, int]], here: str, agent: Adapter, payload: Json, signal: Signal
) -> Json:
    """Give the news of these projects, each with its number for the session. The agent is in `here`."""
    turn_ends = signal.kind == TURN_END
    if turn_ends:
        from tm.project.check_queue import wait_for_answers

        wait_for_answers([project for project, _ in sessions])
    if signal.subagent or signal.kind in (END, BATCH_END) or (turn_ends and signal.failed):
        return {}
    for_agent, for_user = [], []
    for project, session in sessions:
        elsewhere = project.root != here
        if signal.hears:
            for_agent.append(news.for_agent(project, session, turn_ends=turn_ends, elsewhere=elsewhere))
        if agent.shows_messages and signal.kind in (START, PROMPT, TURN_END):
            if not signal.only_compacts:
                _post_turns_news(project, session)
            for_user.append(news.for_user(project, elsewhere=elsewhere))
    return agent.answer(payload, signal, news.together(for_agent), news.together(for_user))


def _post_turns_news(project: Project, session: int) -> None:
    """Post what a turn destroyed or exposed. It is done last, so that no other session takes it."""
    from tm.sessions import losses, no_longer_ignored

    losses.tell_user(project, session)
    no_longer_ignored.tell_user(project.store)
