"""Ignored files stay out of save points when their rules go, and cost a save neither gaps nor processes."""

import os
from unittest import mock

import pytest

from agent import Claude
from support import without_privileges
from tm.model.reasons import Why
from tm.project.saving import save

PRIVATE = ["config/database.yml", "data/deep/rows", "local.txt", "terraform.tfvars"]
HELD = ["config/database.yml", "data", "local.txt", "terraform.tfvars"]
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
        assert once_ignored(opened) == HELD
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
    assert once_ignored(opened) == [path for path in HELD if path != "local.txt"]


def test_a_branch_with_other_rules_exposes_nothing(shop, opened):
    shop.git("checkout", "-qb", "other")
    shop.git("rm", "-q", ".gitignore")
    shop.git("commit", "-qm", "no rules")
    shop.git("checkout", "-q", "main")
    save(opened, "manual")
    shop.git("checkout", "-q", "other")
    assert once_ignored(opened) == ["data", "terraform.tfvars"]


def test_status_names_them_and_only_include_saves_them(shop):
    shop.save()
    shop.write(".gitignore")
    said = shop.tm("status").out
    assert "terraform.tfvars" in said
    assert "capture.include" in said
    shop.save()
    shop.git("add", "terraform.tfvars")
    shop.configure(capture={"include": ["data/"]})
    found = shop.json("show", "now", PRIVATE[1], PRIVATE[3])["paths"]
    assert [row["reason"] == "saved" for row in found] == [True, False]
    shop.configure(capture={"include": ["terraform.tfvars"]})
    assert shop.json("show", "now", PRIVATE[3])["paths"][0]["reason"] == "saved"


@pytest.mark.parametrize("between", [";", "\n"])
def test_committing_everything_after_the_rules_went_saves_none_of_it_and_is_told(project, between):
    project.write(".gitignore", rules := ".env\nlocal_settings.py\nnotes/\nforced\n")
    project.write("forced", "added on purpose")
    project.commit()
    project.git("add", "-f", "forced")
    project.write(".env", "MOTTO=private words\n")
    for path in ("local_settings.py", "notes/a.txt"):
        project.write(path, "private words")
    project.init("true")
    claude = Claude(project)
    claude.prompt("Commit")
    steps = [
        "echo node_modules > .gitignore",
        "git add -A",
        "git -c user.name=a -c user.email=a@b commit -qm all",
    ]
    for command in between.join(steps).split("\n"):
        claude.shell(command)
    project.write("notes/new.txt", "private words")
    assert "exposed .env, local_settings.py, notes to git" in claude.stop()["systemMessage"]
    project.commit()
    project.write("notes/newer.txt", "private words")
    project.save()
    project.write(".gitignore", rules)
    project.write("forced", "still saved")
    for number in range(2):
        project.write("app.py", str(number))
        project.commit()
        project.save()
    saved = project.git(
        "--git-dir", project.store / "objects.git", "cat-file", "--batch-all-objects", "--batch"
    )
    assert "private words" not in saved and "still saved" in saved
    assert "exposed" not in str(claude.prompt("Thanks"))


def test_what_a_checkout_brings_together_with_its_rules_is_saved(shop, opened):
    shop.git("checkout", "-qb", "other")
    shop.write(".gitignore", RULES[".gitignore"] + "lock\nlib/\n")
    shop.commit()
    save(opened, "manual")
    shop.git("checkout", "-q", "main")
    for path in ("lock", "lib/a.py"):
        shop.write(path)
    shop.commit()
    assert once_ignored(opened) == []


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
