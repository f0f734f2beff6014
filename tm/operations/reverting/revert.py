"""`tm revert`: undo a turn, a call, a save point's step or a commit, and keep all later work."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tm.changes.compare import FileChange, compare, config_changes
from tm.changes.respelling import with_one_spelling
from tm.model.errors import UsageError
from tm.model.patch import FilePatch
from tm.model.path_reason import PathReason
from tm.model.plan import RestoreKind
from tm.model.results import NOT_IN_JSON
from tm.model.run import Effort, Verdict
from tm.model.run_view import RunView
from tm.model.text import listed
from tm.operations.reverting.selection import Selected, Selector
from tm.operations.reverting.unwinding import Unwinding
from tm.project.project import Project
from tm.project.proposals import propose
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.restore.restoring import Restored, restore
from tm.search.goal import failed_tests
from tm.store.manifests import content_id
from tm.verify.checks import Checks
from tm.verify.gate import gate
from tm.verify.history.comparing import compare as compare_runs
from tm.verify.history.records import Checked
from tm.verify.history.reruns import BEFORE_BLAMING, fails_steadily, steady_tests
from tm.verify.options import CheckOptions
from tm_sandbox.protocol import Unavailable

_MOST_FLAWS = 3


class NamedStep(NamedTuple):
    id: str
    kind: str
    """`turn`, `call`, `save point`, `commit`, or `edits` for those that are not committed."""
    title: str
    session: int | None


class MergeConflict(NamedTuple):
    path: str
    later: list[NamedStep]
    """The later steps that changed its lines or its names. Empty if undoing later steps would not help."""


@dataclass(frozen=True)
class Reversion:
    reason: str
    steps: list[NamedStep]
    """What was asked for."""
    today: str
    id: str | None = None
    """The result, as a proposed save point."""
    verdict: Verdict | None = None
    reverted: list[FileChange] = field(default_factory=list)
    conflicts: list[MergeConflict] = field(default_factory=list)
    later: list[NamedStep] = field(default_factory=list)
    """The later steps that are undone too or, with conflicts, that would have to be."""
    applied: bool = False
    worse: bool = False
    """The check gets further on today's files than on the result."""
    regressed: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
    left_alone: list[PathReason] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    patch: str = ""
    parts: list[FilePatch] = field(default_factory=list, metadata=NOT_IN_JSON)
    """The patch, file by file."""
    run: RunView | None = None
    restore: Restored | None = None

    @property
    def exit_code(self) -> int:
        if self.restore and self.restore.failed:
            return 4
        return 1 if self.conflicts or (self.left_alone and not self.id) else 0


def revert(
    project: Project,
    options: CheckOptions,
    refs: Sequence[str],
    *,
    with_later: bool = False,
    check: bool = True,
) -> Reversion:
    """Work out today's files without some steps, as a proposed save point. `apply` restores it."""
    if not refs:
        raise UsageError("Name what to undo.", "tm timeline lists the prompts and the save points.")
    store, resolver = project.store, Refs(project, "revert")
    now = resolver.point("now")
    today = Version.of_point(store, now)
    selector = Selector(project, resolver, today)
    asked = list({each.id: each for each in map(selector.named, refs)}.values())
    unwinding = Unwinding(project, selector, today.manifest)
    is_possible = unwinding.undo([step for each in asked for step in each.contributions])
    what = listed([each.id for each in asked])
    result = Reversion("", _named(asked), today.id, later=_named(unwinding.later) if is_possible else [])
    if unwinding.conflicts and not (with_later and is_possible):
        return replace(
            result,
            reason=" ".join(
                [f"Nothing was changed, because later work conflicts with undoing {what}."]
                + [f"{flaw.sentence}." for flaw in unwinding.dangling[:_MOST_FLAWS]]
            ),
            conflicts=[
                MergeConflict(path, _named(later)) for path, later in sorted(unwinding.conflicts.items())
            ],
        )
    left_alone = [PathReason(path, str(why)) for path, why in sorted(unwinding.left_alone.items())]
    result = replace(result, left_alone=left_alone, notes=selector.notes + _notes(unwinding))
    manifest = with_one_spelling(project.root, store, today.manifest, unwinding.manifest)
    if content_id(manifest) == today.content:
        return replace(result, reason=f"The saved files hold no change of {what} that can be undone.")
    label = f"revert: {today.id} less {listed([each.id for each in (*asked, *unwinding.later)])}"
    proposal = Version.of_point(store, propose(store, manifest, now, label))
    diff = compare(project, today, proposal, [])
    result = replace(
        result,
        reason=f"{proposal.id} is today's files without {what}.",
        id=proposal.id,
        reverted=diff.files,
        patch=diff.patch,
        parts=diff.parts,
    )
    return _checked(project, options, result, today, proposal) if check else result


def apply(project: Project, result: Reversion) -> Reversion:
    """Make the folder match the result of a revert, if it has one."""
    if not result.id:
        return result
    refs = Refs(project, "revert")
    today = refs.point(result.today).content
    restored = restore(project, refs.resolve(result.id), [], RestoreKind.REVERT, only_from=today)
    result = replace(result, applied=True, restore=restored)
    if not restored.failed:
        return result
    return replace(result, reason="The revert was applied only in part.", verdict=restored.verdict, run=None)


def _named(selected: list[Selected]) -> list[NamedStep]:
    return [NamedStep(each.id, each.kind, each.title, each.session) for each in selected]


def _notes(unwinding: Unwinding) -> list[str]:
    """Say what may not be the steps' own, what the result lacks, and which config values they changed."""
    steps = sorted(unwinding.undone, key=lambda step: step.place)
    notes = list(dict.fromkeys(step.doubt for step in steps if step.doubt))
    notes += [f"{flaw.sentence}." for flaw in unwinding.flaws[:_MOST_FLAWS]]
    keys = {
        f"{change.key} in {change.file}"
        for step in steps
        if step.after.point
        for change in config_changes(step.before.manifest, step.after.manifest)
        if unwinding.manifest.why_unsaved(change.file)
    }
    if keys:
        notes.append(f"Config values are never stored, so these stay as they are: {listed(sorted(keys))}.")
    return notes


def _checked(
    project: Project, options: CheckOptions, result: Reversion, today: Version, proposal: Version
) -> Reversion:
    """Add what the check says of the result, compared with today's files."""
    world = gate(project, options.command, options.approve_hash)
    if isinstance(world, Unavailable):
        return replace(result, notes=[*result.notes, f"Not checked. {world.reason}"])
    store = project.store
    with Checks(project, world, options) as checks:

        def judge() -> Reversion:
            before = Checked(today, checks(today, Effort.QUICK))
            run = checks(proposal, Effort.CERTIFIED)
            after = Checked(proposal, run)
            found = compare_runs(store, after, [before])
            suspects = [test for test in failed_tests(run) if test.id in found.regressed]
            steady = {test.id for test in steady_tests(store, checks, after, suspects, BEFORE_BLAMING)}
            found.flaky += [id for id in found.regressed if id not in steady]
            found.regressed = {id: version for id, version in found.regressed.items() if id in steady}
            stops_earlier = found.worked_at or (found.new and before.run.verdict == Verdict.PASS)
            worse = bool(steady or (stops_earlier and fails_steadily(checks, after, BEFORE_BLAMING)))
            run = found.shown_in(run)
            return replace(
                result, verdict=run.verdict, worse=worse, regressed=run.regressed, lost=run.lost, run=run
            )

        return checks.search(judge)
