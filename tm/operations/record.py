"""What a hook does: record one signal from an agent, and answer with any news."""

from collections.abc import Mapping

from tm.agents.base import BATCH_END, Adapter, Json, Signal, text_of
from tm.model.event import END, NOTICE, PROMPT, START, TURN_END
from tm.operations.opening import open_project
from tm.project.project import Project
from tm.sessions import news
from tm.sessions.recorder import Recorder


def record(root: str, environ: Mapping[str, str], agent: Adapter, payload: Json, signal: Signal) -> Json:
    """Open the project, record the signal, and give the answer for the agent."""
    with open_project(root, environ, lock_against_gc=False) as project:
        return handle(project, agent, payload, signal) if project.approval else {}


def handle(project: Project, agent: Adapter, payload: Json, signal: Signal) -> Json:
    project.store.db.skip_flushes()
    if signal.kind == PROMPT and signal.text.lstrip().startswith(news.MARK):
        signal = signal._replace(kind=NOTICE)  # Our own words, which some agents hand back as a prompt.
    recorder = Recorder(project, agent, signal, text_of(payload, "transcript_path"))
    recorder.record()
    if signal.subagent or signal.kind in (END, BATCH_END) or (signal.kind == TURN_END and signal.failed):
        return {}
    for_agent = for_user = ""
    if signal.hears:
        for_agent = news.for_agent(project, recorder.session, turn_ends=signal.kind == TURN_END)
    if agent.shows_messages and signal.kind in (START, PROMPT, TURN_END):
        for_user = news.for_user(project)
    return agent.answer(payload, signal, for_agent, for_user)
