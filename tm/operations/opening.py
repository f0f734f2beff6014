"""What every command does first, in case an earlier one was killed."""

import os

from tm.project.project import Project
from tm.store.home import work_folder


def tidy_up(project: Project) -> str | None:
    """Gives news for the user, if there is any. The imports wait until there is something to do."""
    if os.path.isdir(work_folder()) and os.listdir(work_folder()):
        from tm.verify.scratch import sweep

        sweep()
    if project.store.db.value("SELECT 1 FROM restores WHERE plan IS NOT NULL"):
        from tm.restore.restoring import finish_interrupted

        return finish_interrupted(project)
    return None
