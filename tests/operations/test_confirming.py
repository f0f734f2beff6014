import pytest

from tm.operations.confirming import PlanChangedError
from tm.operations.goto import goto
from tm.operations.undo import undo
from tm.operations.upkeep import projects


@pytest.mark.parametrize("action", ["goto", "undo"])
def test_a_restore_is_carried_out_only_while_it_is_the_plan_that_was_shown(project, opened, action):
    def restore(**how):
        return goto(opened, "2", [], **how) if action == "goto" else undo(opened, **how)

    project.steps({"a": "old"}, {"a": "new"})
    goto(opened, "1", [])
    shown = restore(dry_run=True)
    project.write("later", "work")
    with pytest.raises(PlanChangedError):
        restore(confirmed=shown)
    assert (project.read("a"), project.read("later")) == ("old", "work")
    assert restore(confirmed=restore(dry_run=True)).deleted == ["later"]
    assert project.read("a") == "new"


def test_a_project_that_gained_a_save_point_since_the_question_is_not_forgotten(project):
    root = str(project.root)
    project.steps({"a": "1"})
    shown = projects.find(root, project.env)
    project.steps({"a": "2"})
    with pytest.raises(PlanChangedError):
        projects.forget(root, project.env, confirmed=shown)
    assert projects.forget(root, project.env, confirmed=projects.find(root, project.env)).save_points == 2
    assert projects.projects(project.env).projects == []
