import shutil

import pytest

from support import Project

pytestmark = pytest.mark.usefixtures("sandbox")


def test_an_empty_check_is_never_approved(project):
    assert project.json("init", "--yes")["approved"] is False
    assert "no check command" in project.json("verify", code=3)["reason"]
    assert project.save() == "sp-1"


def test_a_changed_check_is_shown_old_against_new(project):
    project.init("true")
    project.configure("false")
    assert "changed" in project.json("verify", code=3)["reason"]
    shown = project.tm("approve", "--yes", code=0).out
    assert '- verify.command: "true"' in shown
    assert '+ verify.command: "false"' in shown
    assert project.json("verify", "1", code=1)["verdict"] == "FAIL"


@pytest.mark.parametrize("edit", ["capture: {exclude: ['*']}\n", "verify: [", None])
def test_saves_continue_under_the_approved_settings(project, edit):
    project.init("true")
    if edit:
        project.write("timemachine.yml", edit)
    else:
        (project.root / "timemachine.yml").unlink()
    project.write("work.txt", "new")
    assert project.json("show", project.save(), "work.txt")["paths"][0]["reason"] == "saved"
    assert project.tm("verify").code == (64 if edit == "verify: [" else 3)


def test_an_approved_file_copied_to_another_project_is_not_approved_there(project):
    project.init("true")
    other = Project(project.base, "other")
    shutil.copy(project.root / "timemachine.yml", other.root)
    assert other.json("verify", code=3)["verdict"] == "BLOCKED"
