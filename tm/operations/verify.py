"""`tm verify`: check versions from scratch."""

from dataclasses import dataclass

from tm.capture import rules
from tm.model.errors import TmError
from tm.model.run import Effort, Run, Verdict
from tm.model.text import listed
from tm.operations.checks import Checks, Options
from tm.operations.gate import blocked_run, gate
from tm.operations.project import Project
from tm.operations.refs import Refs, Version, manifest_of
from tm.operations.weakened import with_weakening
from tm.restore.products import in_output_folder
from tm.store import audit, runs, save_points
from tm_sandbox.protocol import Unavailable


@dataclass(frozen=True)
class Verified:
    verdict: Verdict | None
    """The one with the highest exit code; None for an empty shard."""
    runs: list[Run]


def every_ref(project: Project) -> list[str]:
    """Oldest first, so that a save point stays in its shard when newer ones arrive."""
    points = save_points.newest_first(project.store)
    if not points:
        raise TmError(
            "There are no save points yet.", "tm save makes one; tm pull fetches those that were pushed."
        )
    return [point.id for point in reversed(points)]


def verify(project: Project, refs: list[str], options: Options) -> Verified:
    world, resolver = gate(project, options.command, options.approve_hash), Refs(project, "verify")
    if isinstance(world, Unavailable):
        audit.record(project.store, "run", f"{' '.join(refs)} BLOCKED: {world.reason}")
        return Verified(Verdict.BLOCKED, [blocked_run(ref, world) for ref in refs or ["now"]])
    versions = [resolver.resolve(ref) for ref in refs]
    seen: set[str] = set()
    done = []
    with Checks(project, world, options) as check:
        for position, version in enumerate(versions):
            effort = Effort.CERTIFIED if version.content in seen else Effort.AGAIN
            seen.add(version.content)
            upcoming = ((v, Effort.AGAIN) for v in versions[position + 1 :] if v.content not in seen)
            done.append(check(version, effort, upcoming))
    done = [explain(project, version, run) for version, run in zip(versions, done, strict=True)]
    return Verified(
        max((run.verdict for run in done), key=lambda verdict: verdict.exit_code, default=None), done
    )


def explain(project: Project, version: Version, run: Run) -> Run:
    """Add what the project's history says about a run."""
    if (
        run.verdict == Verdict.FAIL
        and not run.custom
        and not runs.ever_passed(project.store, project.check_key)
    ):
        withheld = not_given(project, version)
        if withheld:
            step = "Nothing has passed this check yet, so the likelier cause is what it was not given: "
            return run._replace(next=f"{step}{'; '.join(withheld)}. If it used to work, run tm find-good.")
    return with_weakening(project, version, run)


def not_given(project: Project, version: Version) -> list[str]:
    """What the live project has and a check does not, each with the setting that provides it."""
    manifest, settings = manifest_of(project, version), project.settings
    found = []
    for path, keys in manifest.config.items():
        if secret := [key for key in keys if key not in settings.plain]:
            found.append(f"the keys {listed(secret)} of {path} (config.plain)")
    beside_the_point = (rules.CONFIG_FILE, rules.DEPENDENCIES, rules.EXCLUDED)
    absent = [path for path, why in manifest.left_out.items() if why not in beside_the_point]
    if built := list(filter(in_output_folder, absent)):
        found.append(f"what was built in {listed(built)} (build it in verify.command)")
    if ignored := [path for path in absent if not in_output_folder(path)]:
        found.append(f"the ignored or secret files {listed(ignored)} (capture.include)")
    folders = [path for path, why in manifest.left_out.items() if why == rules.DEPENDENCIES]
    if folders and not settings.setup:
        found.append(f"what is installed in {listed(folders, 2)} (verify.setup)")
    if settings.network == "deny":
        found.append("the network (verify.network)")
    return found
