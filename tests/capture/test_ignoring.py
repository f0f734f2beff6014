"""Ignored files stay out of save points when their rules go, and cost a save neither gaps nor processes."""

import os
from unittest import mock

import pytest

from support import without_privileges
from tm.model.reasons import Why
from tm.project.saving import save

PRIVATE = ["config/database.yml", "data/deep/rows", "local.txt", "terraform.tfvars"]
RULES = {".gitignore": "*.tfvars\n/data/\n", "config/.gitignore": "database.yml\n"}


@pytest.fixture
def shop(project):
    project.configure()
    for path, text in RULES.items():
        project.write(path, text)
    project.commit()
    project.write(".git/info/exclude", "local.txt\n")
    for path in PRIVATE:
        project.write(path, "private words")
    return project


def once_ignored(opened):
    return sorted(save(opened, "manual").manifest.left_out_for(Why.ONCE_IGNORED))


@pytest.mark.parametrize("loses_cache", [False, True])
def test_files_stay_out_when_rules_at_any_level_go_and_new_ones_are_saved(shop, opened, loses_cache):
    save(opened, "manual")
    shop.write(".gitignore", "node_modules\n")
    shop.write(".git/info/exclude")
    (shop.root / "config/.gitignore").unlink()
    for new in ("app.py", "data/new.py", "config/new.tfvars"):
        if loses_cache:
            opened.store.distrust_cache()
        shop.write(new)
        shop.write("terraform.tfvars", f"private words {new}")
        assert once_ignored(opened) == PRIVATE
    assert b"private words" not in shop.stored_bytes()


def test_a_file_written_in_the_same_step_stays_out_and_the_rule_can_come_back(shop, opened):
    save(opened, "manual")
    shop.write("new.tfvars", "private words")
    shop.write(".gitignore")
    assert "new.tfvars" in once_ignored(opened)
    shop.git("checkout", ".gitignore")
    assert once_ignored(opened) == []
    assert b"private words" not in shop.stored_bytes()


def test_before_the_first_save_the_committed_rules_count(shop, opened):
    shop.write(".gitignore", "node_modules\n")
    (shop.root / "config/.gitignore").unlink()
    assert once_ignored(opened) == [path for path in PRIVATE if path != "local.txt"]


def test_a_branch_with_other_rules_exposes_nothing(shop, opened):
    shop.git("checkout", "-qb", "other")
    shop.git("rm", "-q", ".gitignore")
    shop.git("commit", "-qm", "no rules")
    shop.git("checkout", "-q", "main")
    save(opened, "manual")
    shop.git("checkout", "-q", "other")
    assert once_ignored(opened) == ["data/deep/rows", "terraform.tfvars"]


def test_status_names_them_and_git_add_or_include_saves_them(shop):
    shop.save()
    shop.write(".gitignore")
    said = shop.tm("status").out
    assert "terraform.tfvars" in said
    assert "git add" in said
    shop.save()
    shop.git("add", "terraform.tfvars")
    shop.configure(capture={"include": ["data/"]})
    assert [row["reason"] for row in shop.json("show", "now", PRIVATE[1], PRIVATE[3])["paths"]] == [
        "saved"
    ] * 2


def test_source_that_was_ignored_by_mistake_is_saved_again(shop, opened):
    shop.write("src/app.py", "source")
    first = save(opened, "manual").point
    shop.write(".gitignore", "*\n")
    save(opened, "manual")
    shop.write(".gitignore", RULES[".gitignore"])
    assert save(opened, "manual").point.tree == first.tree


def test_an_exception_lets_in_the_file_that_comes_with_it_but_not_one_that_was_ignored(shop, opened):
    save(opened, "manual")
    shop.write("example.tfvars")
    shop.write(".gitignore", RULES[".gitignore"] + "!example.tfvars\n!terraform.tfvars\n")
    assert once_ignored(opened) == ["terraform.tfvars"]


def test_a_large_folder_is_remembered_whole(shop, opened, monkeypatch):
    monkeypatch.setattr("tm.capture.once_ignored._MOST_FILES", 1)
    shop.write("data/more")
    save(opened, "manual")
    shop.write(".gitignore", "*.tfvars\n")
    assert once_ignored(opened) == once_ignored(opened) == ["data"]


@pytest.mark.parametrize(
    ("rules", "inside", "mode", "gaps"),
    [
        ("pgdata/*\n", None, 0, []),
        ("pgdata/**\n", None, 0o400, []),
        ("pgdata/*\n!pgdata/.gitkeep\n", ".gitkeep", 0, []),
        ("", ".gitignore", 0o100, []),
        ("pgdata/*\n!pgdata/schema.sql\n", "schema.sql", 0, ["pgdata"]),
        ("pgdata/*.log\n", None, 0, ["pgdata"]),
    ],
)
def test_a_closed_folder_is_no_gap_if_all_that_it_holds_is_ignored(project, rules, inside, mode, gaps):
    project.configure()
    project.write(".gitignore", rules)
    if inside:
        project.write(f"pgdata/{inside}", "*\n!.gitignore\n")
    project.commit()
    project.write("pgdata/base/1")
    (project.root / "pgdata").chmod(mode)
    for _ in range(2):
        assert [gap["path"] for gap in project.json("save", **without_privileges())["gaps"]] == gaps
    (project.root / "pgdata").chmod(0o755)


def test_ignored_files_that_come_change_and_go_start_no_process(project, opened):
    project.write(".gitignore", "*.log\n!keep*.txt\n")
    project.commit()
    project.steps({"a.log": ""}, {"b.log": ""})
    project.write("a.log", "more")
    project.write("c.log")
    os.unlink(project.root / "b.log")
    with mock.patch("subprocess.Popen", side_effect=AssertionError):
        assert set(save(opened, "manual").manifest.left_out) == {"a.log", "c.log"}


def test_a_new_name_beside_ignored_ones_is_still_decided_as_git_does(project, opened):
    project.write(".gitignore", "*.log\n!keep*.log\n*.d\n!*/\n")
    project.steps(
        {"a.log": "", "x.d": ""}, {"keep-this.log": "", "x.d": None, "x.d/file": "", "b.d/file": ""}
    )
    assert list(save(opened, "manual").manifest.left_out) == ["a.log"]
