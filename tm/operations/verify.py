"""`tm verify`: check versions from scratch."""

from dataclasses import dataclass

from tm.model.errors import TmError
from tm.model.run import Effort, Verdict
from tm.model.run_view import RunView
from tm.project.project import Project
from tm.project.refs import Refs
from tm.store import audit, save_points
from tm.verify.checks import Checks
from tm.verify.explain import explain
from tm.verify.gate import blocked_run, gate
from tm.verify.options import CheckOptions
from tm_sandbox.protocol import Unavailable


@dataclass(frozen=True)
class Verified:
    verdict: Verdict | None
    """The one with the highest exit code; None for an empty shard."""
    runs: list[RunView]


def every_ref(project: Project) -> list[str]:
    """List every save point, oldest first, so that each stays in its shard when newer ones arrive."""
    points = save_points.newest_first(project.store)
    if not points:
        raise TmError(
            "There are no save points yet.", "tm save makes one; tm pull fetches those that were pushed."
        )
    return [point.id for point in reversed(points)]


def verify(project: Project, refs: list[str], options: CheckOptions) -> Verified:
    world, resolver = gate(project, options.command, options.approve_hash), Refs(project, "verify")
    if isinstance(world, Unavailable):
        audit.record(project.store, "run", f"{' '.join(refs)} BLOCKED: {world.reason}")
        return Verified(Verdict.BLOCKED, [blocked_run(ref, world) for ref in refs or ["now"]])
    versions = [resolver.resolve(ref) for ref in refs]
    seen: set[str] = set()
    done = []
    with Checks(project, world, options) as check:
        for position, version in enumerate(versions):
            effort = Effort.CERTIFIED if version.content in seen else Effort.RERUN
            seen.add(version.content)
            upcoming = ((v, Effort.RERUN) for v in versions[position + 1 :] if v.content not in seen)
            done.append(check(version, effort, upcoming))
    done = [explain(project, version, run) for version, run in zip(versions, done, strict=True)]
    return Verified(
        max((run.verdict for run in done), key=lambda verdict: verdict.exit_code, default=None), done
    )
