"""Make an operation's result fit for a model's context: without secrets, and with nothing huge."""

from typing import Any

from tm.changes.compare import Diff
from tm.model.results import to_json
from tm.model.run_view import RunView
from tm.model.text import storable
from tm.operations.reverting.revert import Reversion
from tm.operations.searching.bisect import Bisected
from tm.operations.searching.rescuing.result import Rescued
from tm.project.project import Project
from tm.secrets.outgoing import Level, Policy
from tm.verify.log import last_lines

_HEAD, _TAIL = 20_000, 2000
_LONGEST_LIST = 200
_LOG_LINES = 30


def for_agent(project: Project, result: object) -> dict[str, Any]:
    """Give a result as JSON values that an agent may see."""
    shown = Policy(project.root, project.store, project.settings, Level.SHOWN)
    answer = to_json(result)
    if isinstance(result, RunView):
        answer["log_tail"] = last_lines(result.log, _LOG_LINES)
    if isinstance(result, Bisected) and result.diff:
        answer["diff"]["patch"] = shown.without_secret_files(result.diff.parts)
    if not isinstance(result, Diff | Rescued | Reversion):
        return dict(_fit(answer, shown))
    # An agent may apply this patch, so only what is surely secret goes, and it is told if anything did.
    del answer["patch"]
    exact = Policy(project.root, project.store, project.settings, Level.EXACT)
    patch = _fit(exact.without_secret_files(result.parts), exact)
    return {**_fit(answer, shown), "patch": patch, "patch_is_exact": patch == result.patch}


def _fit(value: Any, policy: Policy) -> Any:
    """Redact and shorten every text and list in a JSON value."""
    if isinstance(value, dict):
        return {storable(key): _fit(item, policy) for key, item in value.items()}
    if isinstance(value, list):
        return [_fit(item, policy) for item in value[:_LONGEST_LIST]]
    return storable(policy.clipped(value, _HEAD, _TAIL)) if isinstance(value, str) else value
