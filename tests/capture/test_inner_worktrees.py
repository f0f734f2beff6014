"""A worktree inside the project is no part of the project's save points."""

import shutil

import pytest

from tm.model.reasons import Why
from tm.project.saving import save


@pytest.mark.parametrize("ignored", ["", ".claude/", ".claude/worktrees/", ".claude/worktrees/*"])
@pytest.mark.parametrize("place", [".claude/worktrees/x", ".claude/worktrees/fix/x", "x"])
def test_making_using_and_removing_a_worktree_makes_no_save_point(project, opened, ignored, place):
    project.write(".gitignore", ignored)
    project.commit()
    first = save(opened, "manual").point
    project.git("worktree", "add", "-q", place)
    project.write(f"{place}/new.py")
    during = save(opened, "manual")
    assert (during.point, during.manifest.left_out_for(Why.WORKTREE)) == (first, [place])
    project.git("worktree", "remove", "--force", place)
    after = save(opened, "manual")
    assert (after.point, after.manifest.left_out_for(Why.WORKTREE)) == (first, [])


def test_one_moved_by_hand_is_left_out_and_a_folder_in_its_old_place_is_saved(project):
    project.configure()
    project.write("app.py")
    project.commit()
    project.git("worktree", "add", "-q", "first")
    shutil.move(project.root / "first", project.root / "second")
    project.write("first/app.py")
    saved, moved = project.json("show", "now", "first/app.py", "second/app.py")["paths"]
    assert saved["reason"] == "saved"
    assert "another worktree" in moved["reason"]
