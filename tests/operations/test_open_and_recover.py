"""diff and recover, checked with git itself."""

import pytest

from support import Project, read_tree


@pytest.mark.parametrize("name", ["shop", "mono/app"])
def test_a_piped_diff_is_a_patch_that_git_apply_takes(tmp_path, name):
    project = Project(tmp_path.resolve(), name)
    project.git("init", "-q", cwd=project.base / name.split("/")[0])
    project.configure()
    for path, content in {
        "dos": b"a\r\nb\r\n",
        "latin é": b"\xe9\n",
        "gone": b"x",
        "image": b"\0\1",
        "run": b"",
    }.items():
        project.write(path, content)
    project.save()
    for path, content in {
        "dos": b"a\r\nc",
        "latin é": b"\xe8\n",
        "new/file": b"\x1b[2J",
        "image": b"\0\2",
    }.items():
        project.write(path, content)
    (project.root / "gone").unlink()
    (project.root / "run").chmod(0o755)
    (project.root / "link").symlink_to("dos")
    after = read_tree(project.root)
    with open(project.base / "patch", "wb") as patch:
        project.start("diff", "1", stdout=patch).communicate()
    project.tm("goto", "1", code=0)
    project.git("apply", project.base / "patch")
    assert read_tree(project.root) == after


@pytest.mark.usefixtures("sandbox")
def test_diff_compares_the_newest_pass_with_now_and_shows_no_secret(project):
    project.write(".env", "TOKEN=old-secret\nGONE=1\nMODE=a\n")
    project.init("true", config={"plain": ["MODE"]})
    assert "find-good" in project.json("diff", code=4)["next"]
    project.tm("verify", code=0)
    project.write(".env", "TOKEN=new-secret\nNEW=1\nMODE=b\n")
    project.write("uv.lock", "x\n")
    project.write("src/a.py", "one\ntwo\n")
    result = project.json("diff")
    assert [(key["key"], key["status"], key["new"]) for key in result["config"]] == [
        ("GONE", "removed", None),
        ("MODE", "changed", "b"),
        ("NEW", "added", None),
        ("TOKEN", "changed", None),
    ]
    assert result["dependencies"] == [{"path": "uv.lock", "command": "uv sync"}]
    assert "-secret" not in str(result) + project.tm("diff", "--stat").text
    assert project.json("diff", "--", "src")["files"] == [
        {"path": "src/a.py", "status": "added", "added": 2, "removed": 0}
    ]


@pytest.mark.parametrize("name", ["shop", "mono/app"])
def test_recover_commits_what_the_users_own_git_add_would(tmp_path, name):
    project = Project(tmp_path.resolve(), name)
    top = project.base / name.split("/")[0]
    project.git("init", "-q", cwd=top)
    project.git("config", "filter.upper.clean", "tr a-z A-Z")
    (top / ".gitattributes").write_text("*.txt text=auto\n*.up filter=upper\n")
    library = Project(project.base, "library")
    library.write("lib")
    library.commit()
    project.git("submodule", "add", library.root, "sub")
    for path in ("gone", "excluded/tracked"):
        project.write(path, "x")
    project.configure(capture={"exclude": ["excluded"]})
    project.git("add", "-A", cwd=top)
    project.git("commit", "-qm", "start")
    head = project.git("rev-parse", "HEAD")
    project.write("dos.txt", b"a\r\n")
    project.write("loud.up", "quiet")
    (project.root / "gone").unlink()
    project.save()
    project.git("add", "-A", cwd=top)
    project.git("commit", "-qm", "the same, by hand")
    project.write("later", "x")
    before = read_tree(top), (top / ".git/index").read_bytes(), project.git("rev-parse", "HEAD")

    assert project.json("recover", "1", code=0)["branch"] == "tm/recover/sp-1"
    assert project.json("recover", "1", code=0)["created"] is False
    assert project.git("rev-parse", "tm/recover/sp-1^") == head
    assert project.git("rev-parse", "tm/recover/sp-1^{tree}") == project.git("rev-parse", "HEAD^{tree}")
    assert (read_tree(top), (top / ".git/index").read_bytes(), project.git("rev-parse", "HEAD")) == before


def test_open_refuses_a_folder_that_holds_anything(project):
    project.configure()
    project.save()
    (project.home / "file").write_text("mine")
    for place in (project.home, "inside"):
        project.tm("open", "1", "--dir", place, code=64)
    assert read_tree(project.home) == {"file": ("file", 0o644, b"mine")}


def test_a_file_that_one_side_did_not_save_is_not_shown_as_deleted(project):
    project.configure()
    project.write("notes.log", "x")
    project.save()
    project.write(".gitignore", "*.log\n")
    result = project.json("diff", "1")
    assert [row["path"] for row in result["files"]] == [".gitignore"]
    assert "notes.log" not in result["patch"]


def test_recover_keeps_an_ignored_file_that_git_tracks_and_names_the_others(project):
    project.configure(capture={"include": ["local.gen"]})
    project.write(".gitignore", "*.gen\n")
    project.commit()
    project.write("local.gen")
    project.git("add", "-f", project.write("forced.gen"))
    assert [row["path"] for row in project.json("recover", "now")["not_included"]] == ["local.gen"]
    assert project.git("diff", "--name-only", "HEAD", "tm/recover/sp-1") == "forced.gen"
