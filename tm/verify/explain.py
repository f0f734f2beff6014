"""Add to a run what the project's history says about it."""

from tm.model.run_view import RunView
from tm.project.project import Project
from tm.project.versions import Version
from tm.verify.not_given import with_advice
from tm.verify.weakened import with_weakening


def explain(project: Project, version: Version, run: RunView) -> RunView:
    """Add what the project's history says about a run."""
    return with_weakening(project, version, with_advice(project, version, run))
