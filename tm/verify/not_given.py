"""What the live project has and a check was not given."""

from dataclasses import replace

from tm.model.reasons import Why
from tm.model.run import Verdict
from tm.model.run_view import RunView
from tm.model.text import listed
from tm.project.project import Project
from tm.project.versions import Version
from tm.restore.products import in_output_folder
from tm.secrets import plain
from tm.store import runs


def with_advice(project: Project, version: Version, run: RunView) -> RunView:
    """Point to what a failed check was not given, where that may be the cause."""
    if (
        run.verdict == Verdict.FAIL
        and not run.custom
        and not runs.ever_passed(project.store, project.check_key)
    ):
        withheld = not_given(project, version)
        if withheld:
            step = "Nothing has passed this check yet, so the likelier cause is what it was not given: "
            return replace(run, next=f"{step}{'; '.join(withheld)}. If it used to work, run tm find-good.")
    if run.verdict == Verdict.FAIL and (refused := _refused_plain_keys(project, version)):
        run = replace(run, next=f"The check was not given {refused}. {run.next}")
    return run


def _refused_plain_keys(project: Project, version: Version) -> str:
    keys = plain.withheld(project.store, version.manifest, project.settings.plain)
    why = "config.plain passes on nothing that looks like a credential; set a dummy value in verify.command"
    return f"{listed(keys)} ({why})" if keys else ""


def not_given(project: Project, version: Version) -> list[str]:
    """List what the live project has and a check does not, each with the setting that provides it."""
    manifest, settings = version.manifest, project.settings
    found = []
    for path, keys in manifest.config.items():
        absent_keys = [key for key in keys if key not in settings.plain]
        harmless, secret = plain.split_by_secrecy(project.store, absent_keys)
        if harmless:
            found.append(f"the keys {listed(harmless)} of {path} (config.plain)")
        if secret:
            found.append(f"the secrets {listed(secret)} of {path} (set dummy values in verify.command)")
        if absent_keys and not harmless and not secret:
            found.append(f"the config file {path}")
    if refused := _refused_plain_keys(project, version):
        found.append(refused)
    beside_the_point = (Why.CONFIG_FILE, Why.DEPENDENCIES, Why.EXCLUDED)
    absent = [path for path, why in manifest.left_out.items() if why.code not in beside_the_point]
    if built := list(filter(in_output_folder, absent)):
        found.append(f"what was built in {listed(built)} (build it in verify.command)")
    if ignored := [path for path in absent if not in_output_folder(path)]:
        found.append(f"the ignored or secret files {listed(ignored)} (capture.include)")
    folders = [path for path, why in manifest.left_out.items() if why.code == Why.DEPENDENCIES]
    if folders and not settings.setup:
        found.append(f"what is installed in {listed(folders, 2)} (verify.setup)")
    if settings.network == "deny":
        found.append("the network (verify.network)")
    return found
