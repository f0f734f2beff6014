"""`tm approve`: show what would run, and record the user's approval."""

from dataclasses import dataclass

from tm.config.keys import needing_approval
from tm.model.errors import BlockedError
from tm.model.settings import FILE_NAME, HOST, Approval, Settings
from tm.project.project import Project
from tm.project.saving import look
from tm.secrets.plain import refuse_credentials
from tm.secrets.redaction import Redactor
from tm.store import audit, consent, state
from tm.verify.world import isolation


@dataclass(frozen=True)
class Difference:
    key: str
    old: object
    new: object


@dataclass(frozen=True)
class Proposal:
    """Exactly what the user is asked to approve."""

    settings: Settings
    approval_hash: str
    isolation: str
    sandbox_problem: str | None
    changes: list[Difference]
    approved: bool
    cautions: list[str]

    @property
    def needs_answer(self) -> bool:
        """Whether there is a check to approve that is not approved yet."""
        return bool(self.settings.command) and not self.approved


@dataclass(frozen=True)
class ApprovalDecision:
    project: Project
    """The project as it is after the user's answer."""
    proposal: Proposal
    approved: bool
    """Whether the check may now run as proposed, by this approval or an earlier one."""


def decide(project: Project, proposal: Proposal, *, agreed: bool) -> ApprovalDecision:
    """Act on the user's answer to a proposal."""
    if proposal.settings.backup != "all" and consent.SECRET_BACKUPS.get(project.store):
        consent.SECRET_BACKUPS.put(project.store, False)
    if agreed and proposal.needs_answer:
        project = approve(project, proposal)
    approval = None if project.why_unapproved else project.approval
    return ApprovalDecision(
        project, proposal, approval is not None and approval.isolation == proposal.isolation
    )


def needs_backup_consent(project: Project, proposal: Proposal) -> bool:
    """Say whether the file asks for backups of secret files, and has no check whose approval covers that."""
    settings = proposal.settings
    return (
        settings.backup == "all"
        and not settings.command
        and not project.approval
        and not project.may_back_up_secrets
    )


def agree_to_secret_backups(project: Project) -> None:
    """Let `capture.backup: all` hold. This approves no check."""
    with project.store.db.transaction():
        consent.SECRET_BACKUPS.put(project.store, True)
        audit.record(project.store, "approval", "local backups of secret files")


def propose(project: Project) -> Proposal:
    """Describe what timemachine.yml would run, and how that differs from the last approval."""
    written = project.written()
    if not written:
        raise BlockedError(f"There is no {FILE_NAME}.", "tm init writes one.")
    settings, approval_hash = written
    if settings.plain and project.why_unapproved:
        refuse_credentials(project.root, look(project).config, settings.plain)
    backend, problem = isolation.available(settings, project.home)
    before, changes = project.approval, []
    if before:
        old = needing_approval(before.settings) | {"isolation": before.isolation}
        new = needing_approval(settings) | {"isolation": backend.name}
        changes = [Difference(key, old[key], new[key]) for key in new if old[key] != new[key]]
    cautions = []
    if backend.name == HOST and settings.network == "deny":
        cautions.append("network: deny needs a sandbox, so every check will be BLOCKED.")
    return Proposal(
        settings,
        approval_hash,
        backend.name,
        f"{problem.reason} {problem.fix}" if problem else None,
        changes,
        approved=not project.why_unapproved and not changes,
        cautions=cautions,
    )


def approve(project: Project, proposal: Proposal) -> Project:
    """Approve the settings that were shown, whatever the file has become since."""
    settings = proposal.settings
    if not settings.command:
        raise BlockedError("An empty check cannot be approved.", f"Set verify.command in {FILE_NAME}.")
    with project.store.db.transaction():
        state.APPROVAL.put(project.store, Approval(proposal.approval_hash, proposal.isolation, settings))
        what = f"{settings.setup}; then {settings.command}" if settings.setup else settings.command
        how = f"{proposal.isolation}, network {settings.network}, {proposal.approval_hash[:12]}"
        audit.record(project.store, "approval", Redactor()(f"{what} ({how})"))
    return project.reloaded()
