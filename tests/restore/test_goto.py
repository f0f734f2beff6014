import os
import shutil
import time
from unittest import mock

import pytest

from support import Project, read_tree, without_privileges
from tm.operations.goto import goto
from tm.project.saving import save
from tm.store import journal


@pytest.fixture
def shop(project):
    project.configure()
    project.write("app.py", "first")
    project.save()
    return project


def not_restored(result):
    return {row["path"]: row["reason"] for row in result["not_restored"]}


def test_ignored_and_oversized_files_are_never_touched_and_undo_returns_the_rest(shop):
    shop.write(".gitignore", "local.db\n")
    start = shop.save()
    shop.write("new.py", "new")
    shop.write("local.db", "precious")
    shop.write("big.bin", b"x" * (6 << 20))
    before = read_tree(shop.root)
    result = shop.json("goto", start, code=0)
    assert (result["written"], result["deleted"]) == ([], ["new.py"])
    assert not_restored(result).keys() == {"local.db", "big.bin"}
    assert read_tree(shop.root) == {path: value for path, value in before.items() if path != "new.py"}
    assert shop.json("undo", code=0)["written"] == ["new.py"]
    assert read_tree(shop.root) == before


def test_a_folder_ignored_since_survives_goto_and_undo(shop):
    shop.write(".gitignore", "data/\n")
    shop.save()
    shop.write("data/rows.csv", "precious")
    for command in (["goto", "1"], ["undo"], ["undo"], ["undo"]):
        shop.tm(*command, code=0)
        assert shop.read("data/rows.csv") == "precious"


def test_a_file_that_grew_too_large_or_was_unsaved_then_is_spared(shop):
    shop.write("was-large", b"x" * (6 << 20))
    start = shop.save()
    shop.write("was-large", "small now")
    shop.write("app.py", b"y" * (6 << 20))
    before = read_tree(shop.root)
    assert not_restored(shop.json("goto", start, code=0)).keys() == {"app.py", "was-large"}
    assert read_tree(shop.root) == before


def test_undo_saves_a_hand_edit_first_and_can_be_undone(shop):
    shop.write("app.py", "second")
    shop.tm("goto", "1", code=0)
    shop.write("app.py", "by hand")
    timeline = {row["id"] for row in shop.json("timeline")["save_points"]}
    edit = shop.json("undo")["saved_first"]
    assert shop.read("app.py") == "second"
    assert {row["id"] for row in shop.json("timeline")["save_points"]} > timeline | {edit}
    shop.tm("undo", code=0)
    assert shop.read("app.py") == "by hand"
    assert [entry["action"] for entry in shop.json("log")["entries"]] == ["restore"] * 3


def test_git_is_untouched_another_branch_is_pointed_out_and_a_merge_stops_it(shop):
    shop.write("app.py", "on main")
    shop.commit()
    start = shop.save()
    shop.git("checkout", "-qb", "feature")
    shop.write("app.py", "staged")
    shop.git("add", "app.py")
    shop.write("app.py", "staged, and more")
    before = read_tree(shop.root / ".git")
    assert "branch main" in shop.tm("goto", start, code=0).out
    assert read_tree(shop.root / ".git") == before
    shop.write(".git/MERGE_HEAD", shop.git("rev-parse", "HEAD"))
    assert "merge" in shop.json("undo", code=4)["error"]
    assert shop.read("app.py") == "on main"


def test_a_folder_of_our_own_that_is_read_only_is_restored_whole(shop):
    shop.write("sub/file", "first")
    start, before = shop.save(), read_tree(shop.root)
    shop.write("sub/file", "second")
    (shop.root / "sub").chmod(0o555)
    shop.tm("goto", start, code=0, **without_privileges())
    assert read_tree(shop.root) == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to someone else")
def test_a_folder_we_may_not_write_stops_it_before_the_first_write(shop):
    shop.write("z/file", "first")
    start = shop.save()
    shop.write("app.py", "second")
    shop.write("z/file", "second")
    os.chown(shop.root / "z", 65534, 65534)
    before = read_tree(shop.root)
    assert "not writable" in shop.json("goto", start, code=4, **without_privileges())["error"]
    assert read_tree(shop.root) == before


def test_an_absent_object_is_an_error_before_any_write(shop):
    shop.write("z.py", "lost")
    start = shop.save()
    shop.write("app.py", "second")
    shop.write("z.py", "second too")
    shop.object_file("lost").unlink()
    before = read_tree(shop.root)
    assert "absent" in shop.json("goto", start, code=4)["error"]
    assert read_tree(shop.root) == before


def test_the_present_is_stored_again_if_its_object_is_gone(shop):
    shop.write("app.py", "only copy")
    time.sleep(0.05)
    shop.save()
    shop.object_file("only copy").unlink()
    shop.tm("goto", "1", code=0)
    shop.tm("undo", code=0)
    assert shop.read("app.py") == "only copy"


def test_a_preview_changes_nothing_and_the_restore_plans_again(shop):
    shop.write("app.py", "second")
    assert shop.json("goto", "1", "--dry-run")["written"] == ["app.py"]
    assert shop.read("app.py") == "second"
    shop.write("app.py", "third")
    shop.write("late.py")
    assert shop.json("goto", "1")["deleted"] == ["late.py"]
    shop.tm("undo")
    assert shop.read("app.py") == "third"


def test_a_file_edited_during_the_restore_is_left_alone(project, opened, monkeypatch):
    project.write("app.py", "first")
    save(opened, "manual")
    project.write("app.py", "second")
    begin = journal.begin
    monkeypatch.setattr(journal, "begin", lambda *args: project.write("app.py", "racing") and begin(*args))
    result = goto(opened, "1", [])
    assert (project.read("app.py"), result.failed, result.not_restored[0].path) == ("racing", True, "app.py")


def test_only_what_differs_is_written_with_a_fresh_mtime(shop):
    files = [shop.write(f"many/{number}", str(number)) for number in range(1000)]
    start = shop.save()
    shop.write("many/7", "changed")
    for file in files:
        os.utime(file, (1000, 1000))
    assert shop.json("goto", start)["written"] == ["many/7"]
    assert [file.name for file in files if file.stat().st_mtime != 1000] == ["7"]


def test_a_link_is_never_followed(shop):
    shop.write("folder/file", "ours")
    start = shop.save()
    outside = shop.base / "outside"
    outside.mkdir()
    (outside / "file").write_text("theirs")
    shutil.rmtree(shop.root / "folder")
    (shop.root / "folder").symlink_to(outside)
    (shop.root / "app.py").unlink()
    (shop.root / "app.py").symlink_to(outside / "file")
    shop.write(".gitignore", "folder\n")
    assert "folder" in not_restored(shop.json("goto", start, code=0))
    shop.configure(capture={"include": ["folder"]})  # Until it is saved, the link that was ignored stays.
    shop.tm("goto", start, code=0)
    assert (shop.read("folder/file"), shop.read("app.py")) == ("ours", "first")
    assert read_tree(outside) == {"file": ("file", 0o644, b"theirs")}


def test_a_folder_with_unsaved_files_is_not_replaced_by_a_file(shop):
    (shop.root / "app.py").unlink()
    shop.write("app.py/.env", "KEY=precious")
    assert "app.py" in not_restored(shop.json("goto", "1", code=0))
    assert shop.read("app.py/.env") == "KEY=precious"


def test_paths_limit_it_and_settings_are_restored_only_when_named(shop):
    original = shop.read("timemachine.yml")
    shop.configure("true")
    shop.write(".claude/settings.json", "{}")
    shop.write("app.py", "second")
    shop.write("src/new.py")
    assert shop.tm("goto", "1", "--", "typo.py").code == 64
    assert shop.json("goto", "1", "--", ".", cwd=shop.root / "src")["deleted"] == ["src/new.py"]
    assert shop.read("app.py") == "second"
    assert not_restored(shop.json("goto", "1")).keys() == {"timemachine.yml", ".claude/settings.json"}
    shop.tm("goto", "1", "--", "timemachine.yml", code=0)
    assert shop.read("timemachine.yml") == original


def test_the_report_names_changed_secrets_and_the_install_command(shop):
    shop.write(".env", "API_KEY=first-value\n")
    shop.write("package-lock.json", "1")
    start = shop.save()
    shop.write(".env", "API_KEY=second-value\n")
    shop.write("package-lock.json", "2")
    report = shop.tm("goto", start, code=0).text
    assert all(words in report for words in ("API_KEY changed", "npm ci", "Databases"))
    assert "-value" not in report
    assert shop.read(".env") == "API_KEY=second-value\n"


def test_a_deleted_project_comes_back(shop):
    before = read_tree(shop.root)
    shutil.rmtree(shop.root)
    assert shop.json("projects", cwd="/")["projects"][0]["exists"] is False
    copy = shop.json("open", "latest", "-C", shop.root, "--dir", shop.base / "copy", cwd="/", code=0)["path"]
    shop.tm("goto", "latest", "-C", shop.root, cwd="/", code=0)
    assert read_tree(copy) == read_tree(shop.root) == before


def test_each_checkout_has_its_own_timeline_and_a_moved_one_can_be_relinked(shop):
    shop.commit()
    shop.git("worktree", "add", "-q", shop.base / "linked")
    shutil.copytree(shop.root, shop.base / "copied")
    for name in ("linked", "copied"):
        other = Project(shop.base, name)
        assert other.json("timeline")["save_points"] == []
        assert other.json("show", other.save())["git"]["head"] == shop.git("rev-parse", "HEAD")
    shop.tm("projects", "relink", shop.root, shop.base / "copied", code=64)
    shop.root.rename(shop.base / "moved")
    moved = Project(shop.base, "moved")
    assert "relink" in moved.json("status")["next"]
    moved.write("app.py", "since the move")
    moved.save("made here")
    moved.tm("projects", "relink", shop.root, code=0)
    assert [row["note"] for row in moved.json("timeline")["save_points"]] == ["made here", ""]
    assert moved.json("fsck")["ok"]
    moved.tm("projects", "forget", shop.base / "copied", code=64)
    moved.tm("projects", "forget", shop.base / "copied", "--yes", code=0)
    assert [os.path.basename(row["path"]) for row in moved.json("projects")["projects"]] == [
        "linked",
        "moved",
    ]


def test_a_repeated_goto_leaves_undo_pointing_at_the_work(shop):
    shop.write("pkg/module.py", "work")
    shop.write("pkg/__pycache__/module.pyc")
    for command in (["goto", "1"], ["goto", "1"], ["undo"]):
        shop.tm(*command, code=0)
    assert shop.read("pkg/module.py") == "work"


def test_a_preview_does_not_change_what_latest_means(shop):
    (shop.root / "app.py").unlink()
    assert (
        shop.json("goto", "latest", "--dry-run")["written"]
        == shop.json("goto", "latest")["written"]
        == ["app.py"]
    )


def test_a_git_folder_under_another_name_is_not_rewound(shop):
    shop.git("init", "-q", f"--separate-git-dir={shop.root}/history")
    shop.write("history/info/exclude", "")
    start = shop.save()
    shop.git("commit", "-q", "--allow-empty", "-m", "later")
    before = read_tree(shop.root / "history")
    shop.tm("goto", start, code=0)
    assert read_tree(shop.root / "history") == before


def test_undo_returns_a_file_that_the_restored_rules_ignore(shop):
    shop.write(".gitignore", "settings\n")
    shop.write("settings", "old")
    shop.commit()
    shop.git("add", "-f", "settings")
    start = shop.save()
    shop.git("rm", "-q", "--cached", "settings")
    shop.write(".gitignore")
    shop.write("settings", "new")
    for command, content in ((["goto", start], "old"), (["undo"], "new"), (["undo"], "old")):
        assert shop.json(*command, code=0)["not_restored"] == []
        assert shop.read("settings") == content


def test_going_to_the_commit_that_is_checked_out_changes_nothing(shop):
    shop.write(".gitattributes", "*.bat text eol=crlf\n")
    shop.write("private/run.bat", b"a\r\n", 0o600)
    (shop.root / "private").chmod(0o700)
    (shop.root / "empty").mkdir()
    shop.commit()
    before = read_tree(shop.root)
    shop.write("private/run.bat", b"b\r\n")
    assert shop.json("goto", "git:HEAD", code=0)["written"] == ["private/run.bat"]
    assert read_tree(shop.root) == before


@pytest.mark.parametrize("inside", ["", "packages/"])
def test_going_to_a_commit_converts_as_git_does_and_spares_what_a_filter_would_make(project, inside):
    project.git("init", "-q")
    for key, program in (("lock.clean", "rev"), ("lock.smudge", "rev"), ("strip.smudge", "cat")):
        project.git("config", f"filter.{key}", program)
    shop = Project(project.base, f"shop/{inside}")
    shop.configure()
    rules = (
        "*.bat eol=crlf\n*.rc working-tree-encoding=UTF-16LE\nid ident\nkey filter=lock\nbook filter=strip"
    )
    shop.write(".gitattributes", rules)
    files = {
        "run.bat": "a\r\n",
        "a.rc": "é\n".encode("utf-16-le"),
        "id": "$Id$\n",
        "book": "old\n",
        "key": "old\n",
    }
    for path, content in files.items():
        shop.write(path, content)
    project.commit()
    for path in files:
        (shop.root / path).unlink()
    project.git("checkout", ".")
    expected = read_tree(shop.root) | {"key": ("file", 0o644, b"new\n")}
    for path in files:
        (shop.root / path).unlink()
    shop.write("key", "new\n", 0o644)
    assert "lock filter" in not_restored(shop.json("goto", "git:HEAD", code=0))["key"]
    assert read_tree(shop.root) == expected


@pytest.mark.usefixtures("sandbox")
def test_goto_asks_for_a_check_only_where_none_has_run(project):
    project.init("true")
    project.tm("verify", code=0)
    project.steps({"a": ""}, {"b": ""})
    assert "tm verify" in project.tm("goto", "2").out
    said = project.tm("goto", "good").out
    assert ("PASS" in said, "tm verify" in said) == (True, False)


def test_ctrl_c_before_the_first_change_cancels_the_restore(project, opened, monkeypatch):
    project.write("app.py", "first")
    save(opened, "manual")
    project.write("app.py", "second")
    before = read_tree(project.root)
    monkeypatch.setattr("tm.restore.apply._adopt", mock.Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        goto(opened, "1", [])
    assert project.tm("timeline").err == ""
    assert read_tree(project.root) == before


def test_what_restored_rules_no_longer_ignore_is_neither_stored_nor_deleted_later(shop):
    shop.commit()
    shop.write(".gitignore", "local.yml\ndata/\n.env\n")
    for path in ("local.yml", "data/rows", ".env"):
        shop.write(path, "KEY=private")
    assert "does not cover data, local.yml, .env" in shop.tm("goto", "1", code=0).out
    assert shop.json("goto", "1", code=0)["deleted"] == []
    assert b"private" not in shop.stored_bytes()
    shop.git("add", "local.yml")
    shop.write("data/new.py")
    assert "saved" not in {
        row["reason"] for row in shop.json("show", "now", "local.yml", "data/new.py")["paths"]
    }
    shop.configure(capture={"include": ["local.yml", "data/new.py"]})
    assert {row["reason"] for row in shop.json("show", "now", "local.yml", "data/new.py")["paths"]} == {
        "saved"
    }
    assert "data/rows" in shop.tm("status").out


def test_a_live_worktree_is_never_written_to_even_from_a_save_point_that_holds_its_folder(shop):
    shop.commit()
    place = ".claude/worktrees/feature"
    shop.write(f"{place}/app.py", "old")
    shop.write(f"{place}/gone.py", "old")
    holding = shop.save()
    shutil.rmtree(shop.root / place)
    shop.git("worktree", "add", "-q", place)
    shop.write(f"{place}/new.py", "uncommitted")
    before = read_tree(shop.root / ".claude")
    shop.tm("goto", "1", code=0)
    assert "worktree" in not_restored(shop.json("goto", holding, code=0))[place]
    shop.tm("goto", holding, "--", place, code=4)
    shop.tm("goto", holding, "--", f"{place}/gone.py", code=4)
    assert read_tree(shop.root / ".claude") == before


def test_undo_spares_a_restored_file_that_the_user_has_ignored_since(shop):
    (shop.root / "app.py").unlink()
    shop.tm("goto", "1", code=0)
    shop.write(".gitignore", "app.py\n")
    assert "app.py" in not_restored(shop.json("undo", code=0))
    assert shop.read("app.py") == "first"
