"""What every command does first, in case an earlier one was killed."""

from tm.operations.project import Project
from tm.verify.scratch import sweep


def tidy_up(project: Project) -> None:
    sweep()
