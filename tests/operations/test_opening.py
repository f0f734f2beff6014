"""Whoever opens a project finishes a restore that was killed."""

import pytest

from agent import Claude
from support import die_at, read_tree
from tm.project.saving import save


@pytest.fixture
def wanted(project):
    """Two save points that differ in 20 files. Gives the first."""
    project.init()
    project.steps({f"file{n}": "old" for n in range(20)})
    first = read_tree(project.root)
    project.steps({f"file{n}": "new" for n in range(20)})
    return first


def kill_a_restore(project):
    project.env["ONLY_COUNT"] = "os.rename"
    assert die_at(project, 12, "goto", "2").returncode == -9
    assert {project.read(f"file{n}") for n in range(20)} == {"old", "new"}


def test_a_hook_finishes_it_before_it_saves_and_tells_the_user_and_the_agent(project, wanted):
    claude = Claude(project)
    claude.prompt("one")
    kill_a_restore(project)
    answer = claude.prompt("two")
    assert read_tree(project.root) == wanted
    assert project.json("diff", "2", "latest")["files"] == []
    assert "Finished the interrupted restore of sp-2" in answer["systemMessage"]
    assert "restored to sp-2" in answer["hookSpecificOutput"]["additionalContext"]
    project.tm("undo", code=0)
    assert project.read("file0") == project.read("file19") == "new"


def test_a_program_that_had_the_project_open_already_finishes_it_before_it_saves(project, wanted):
    with project.opened() as opened:
        kill_a_restore(project)
        saved = save(opened, "watch").point
    assert read_tree(project.root) == wanted
    assert project.json("diff", "2", saved.id)["files"] == []
    assert "Finished" in project.tm("status").out
