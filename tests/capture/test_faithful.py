"""What a save point holds, compared with an independent reading of the folder."""

import os
import re
import socket
import threading
import time

import pytest

from support import Project, read_tree, without_privileges
from tm.operations.open_version import open_version
from tm.project.saving import save


def taken_out(project, opened):
    point = save(opened, "manual").point
    return read_tree(
        open_version(opened, point.id, str(project.base / f"out-{time.time_ns()}")).path, skip=()
    )


def test_bytes_permissions_links_empty_folders_and_odd_names_come_back(project, opened):
    names = [
        "a b",
        "-rf",
        "new\nline",
        'tab\t"q"\\',
        ":(glob)*",
        "é",
        "e\u0301",
        os.fsdecode(b"\xff\xfe"),
        "x" * 255,
    ]
    for name in (*names, ".GIT/config", "git~1", ".gitmodules", "a.b", "a/b", "a-"):
        project.write(name, os.urandom(9))
    project.write("private", "x", 0o600)
    project.write("run.sh", "x", 0o750)
    project.write("locked/readonly", "", 0o444)
    (project.root / "locked").chmod(0o555)
    (project.root / "empty/inside").mkdir(parents=True)
    for name, target in {"relative": "a/b", "dangling": "/nowhere", "loop": "loop", "up": ".."}.items():
        (project.root / name).symlink_to(target)
    assert taken_out(project, opened) == read_tree(project.root)


def test_many_files_come_back_too(project, opened):
    for number in range(300):
        project.write(f"d{number % 7}/f{number}", os.urandom(number * 50), 0o664)
    assert taken_out(project, opened) == read_tree(project.root)


def test_no_filter_runs_and_line_ends_stay(project, opened):
    project.commit()
    project.git("config", "filter.lfs.clean", f"touch {project.base}/ran")
    project.git("config", "core.autocrlf", "true")
    project.write(".gitattributes", "* text=auto ident\n*.bin filter=lfs\n")
    project.write("dos.txt", b"$Id$\r\none\r\n")
    project.write("model.bin", b"raw")
    assert taken_out(project, opened) == read_tree(project.root)
    assert not (project.base / "ran").exists()


def test_nested_repositories_and_dirty_submodules_are_ordinary_content(project, opened):
    library = Project(project.base, "library")
    library.write("lib.py", "clean")
    library.commit()
    project.commit()
    project.git("submodule", "add", library.root, "sub")
    project.write("sub/lib.py", "dirty")
    project.git("init", "-q", "uncommitted")
    project.write("uncommitted/file", "x")
    before = read_tree(project.root, skip=())
    assert taken_out(project, opened) == read_tree(project.root)
    assert read_tree(project.root, skip=()) == before


def test_shell_edits_are_seen_whatever_their_size_and_timestamps(project, opened):
    file = project.write("deep/down/file", "aaaa")
    project.write("moved", "m")
    for pause in (0, 0.05) * 5:
        time.sleep(pause)
        save(opened, "manual")
        status, content = file.stat(), os.urandom(4)
        file.write_bytes(content)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert taken_out(project, opened)["deep/down/file"][2] == content
    (project.root / "moved").rename(project.root / "deep/moved")
    file.unlink()
    assert taken_out(project, opened) == read_tree(project.root)


def test_tracked_beats_ignored_and_show_says_why_a_path_was_left_out(project):
    for path in ("build/kept.js", "node_modules/vendored.js", ".env.test", "sparse/away"):
        project.write(path, "A=1")
    project.commit()
    project.git("sparse-checkout", "set", "--no-cone", "/*", "!/sparse")
    project.write(".gitignore", "build/\n*.log\n!keep.log\nassets/\n")
    expected = {
        "build/kept.js": "saved",
        "build/out.js": "left out: ignored by build/",
        "a.log": "left out: ignored by *.log",
        "keep.log": "saved",
        "node_modules/vendored.js": "saved",
        "node_modules/other/index.js": "left out: dependency or cache folder (node_modules/other)",
        "env/pyvenv.cfg": "left out: dependency or cache folder (env)",
        ".venv/lib/x.py": "left out: dependency or cache folder (.venv)",
        ".env.test": "saved",
        ".env.example": "saved",
        ".env": "left out: config file",
        "id_rsa": "left out: secret",
        "fixture.p12": "saved",
        "assets/logo.png": "saved",
        "assets/.env": "left out: config file",
        "scratch/x": "left out: excluded (scratch)",
    }
    for path in expected:
        project.write(path, "A=1")
    project.init(capture={"include": ["assets/", "fixture.p12"], "exclude": ["scratch"]})
    expected["sparse/away"] = "not in the folder at the time"
    shown = project.json("show", project.save(), *expected)
    assert {row["path"]: row["reason"] for row in shown["paths"]} == expected


def test_a_change_of_the_rules_alone_is_noticed(project, opened):
    project.write("deep/notes.tmp")
    project.commit()
    project.write("deep/new.tmp")
    time.sleep(0.05)
    assert "deep/new.tmp" in taken_out(project, opened)
    project.write(".git/info/exclude", "*.tmp\n")
    assert "deep/new.tmp" not in taken_out(project, opened)
    project.git("add", "-f", "deep/new.tmp")
    assert "deep/new.tmp" in taken_out(project, opened)


def test_an_outer_repository_that_ignores_everything_does_not_empty_the_project(project, opened):
    project.git("init", "-q", cwd=project.base)
    (project.base / ".gitignore").write_text("*\n")
    project.write("file")
    assert "file" in taken_out(project, opened)


def test_what_cannot_be_read_is_a_gap_and_the_rest_is_saved(project):
    project.configure()
    project.write("closed", "x", 0o000)
    project.write("shut/file")
    (project.root / "shut").chmod(0)
    project.write("open", "new")
    saved = project.json("save", **without_privileges())
    assert [gap["path"] for gap in saved["gaps"]] == ["closed", "shut"]
    assert project.json("show", saved["id"], "open")["paths"][0]["reason"] == "saved"
    (project.root / "shut").chmod(0o755)


def test_pipes_sockets_and_files_that_come_and_go_neither_hang_nor_crash(project, opened, monkeypatch):
    for name in ("pipe", ".env", ".gitignore"):
        os.mkfifo(project.root / name)
    monkeypatch.chdir(project.root)
    done = threading.Event()

    def churn():
        while not done.is_set():
            project.write("busy/a/file", "x").unlink()
            os.removedirs("busy/a")

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        (project.root / ".gitignore").unlink()
        (thread := threading.Thread(target=churn)).start()
        try:
            manifests = [save(opened, "manual").manifest for _ in range(40)]
        finally:
            done.set()
            thread.join()
    assert all(not m.gaps and m.left_out.keys() == {"pipe", "socket", ".env"} for m in manifests)


def test_a_huge_file_is_never_read_and_ignored_folders_are_never_walked(project, opened):
    project.write(".gitignore", "ignored/\n")
    project.write("ignored/inner/file")
    with open(project.root / "huge", "wb") as file:
        file.truncate(2 << 30)
    watched = [project.root / "huge", project.root / "ignored", project.root / "ignored/inner"]
    for path in watched:
        os.utime(path, (0, 1000))
    assert list(save(opened, "manual").manifest.gaps) == ["huge"]
    assert [path.stat().st_atime for path in watched] == [0, 0, 0]


@pytest.mark.parametrize("place", ["home", "/", "around the store"])
def test_home_the_root_and_a_folder_around_the_store_are_refused(project, place):
    folder = {"home": project.home, "/": "/"}.get(place, project.root)
    result = project.tm("init", "--yes", "-C", folder, env={"TM_HOME": str(project.root / "store")}, code=64)
    assert "Next:" in result.err
    assert os.listdir(project.root) == os.listdir(project.home) == []


def test_the_users_git_environment_and_settings_cannot_redirect_or_break_a_save(project):
    project.write("file", "x")
    project.configure()
    project.commit()
    (project.home / ".gitconfig").write_text("[broken")
    elsewhere = project.base / "elsewhere"
    names = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
    project.env |= dict.fromkeys(names, str(elsewhere)) | {
        "GIT_DEFAULT_HASH": "sha256",
        "GIT_CONFIG_COUNT": "x",
    }
    project.save()
    project.write(".git/index", "garbage")
    project.write(".git/config", "[garbage")
    project.write("file", "y")
    assert read_tree(project.json("open", project.save(), "--dir", "../out")["path"]) == read_tree(
        project.root
    )
    assert not elsewhere.exists()


def test_git_commits_in_a_loop_never_meet_a_lock_of_ours(project, opened):
    project.commit()
    done, failures = threading.Event(), []

    def commit_forever():
        while not done.is_set():
            try:
                project.write("committed", os.urandom(4))
                project.commit()
            except AssertionError as error:
                failures.append(error)

    (thread := threading.Thread(target=commit_forever)).start()
    try:
        gaps = [save(opened, "manual").manifest.gaps for _ in range(200)]
    finally:
        done.set()
        thread.join()
    assert failures == []
    assert not any(gaps)


def test_only_an_approved_file_can_have_a_secret_stored_and_the_save_says_so(project):
    project.write(".gitignore", "local.db\n")
    for path in (".env", ".env.local", ".env.ci", "id_rsa", "local.db"):
        project.write(path, f"THEME=inside{path}")
    wishes = {
        "capture": {"include": [".env", "id_rsa", "local.db"]},
        "config": {"files": ["!.env.local", ".env.ci"], "plain": ["THEME"]},
    }
    project.configure(**wishes)
    assert project.json("save")["secrets_stored"] == []
    assert set(re.findall(rb"inside[\w.]+", project.stored_bytes())) == {b"insidelocal.db"}
    project.tm("approve", "--yes", code=0)
    assert [row["path"] for row in project.json("save")["secrets_stored"]] == [".env", "id_rsa"]
    assert b"insideid_rsa" in project.stored_bytes()


def test_a_file_declared_secret_later_is_said_to_stay_in_earlier_save_points(project):
    project.write("prod.yml", "key: value")
    project.init()
    project.configure(config={"files": ["prod.yml"]})
    assert "sp-1 and those before it keep it): prod.yml" in project.tm("init", "--yes", code=0).out
    project.write("other")
    assert project.json("save")["secrets_stored"] == []


def test_backups_and_copies_of_secret_files_are_left_out_too(project):
    project.init(config={"files": [".env*", "prod.yml"]})
    later = (
        "a.env.bak2",
        "a.env.2027-01-01",
        "a.env-old",
        "secrets.old.yml",
        "secrets (1).yml",
        "secrets.yml.~1~",
    )
    copies = (
        ".env",
        ".env.example",
        "env.backup",
        "env.txt",
        "prod.env.bak",
        "prod.yml.orig",
        "id_rsa.old.1",
    )
    for path in (*copies, "secrets.yml~", ".secrets.yml.swp", "secrets copy 2.json", *later):
        project.write(path, "API_KEY=Ev77akQQ91zzAA\n")
    project.write("with-env.sh", "API_KEY=Shared0000000000\n")
    project.write(".env.local", "API_KEY=Shared0000000000\n")
    project.write("web/.env", "API_KEY=change-me\n")
    kept = ("web/.env.example", "env", "notes.bak", "man/env.1", "bin/env.new")
    for path in kept:
        project.write(path, "API_KEY=change-me\n")
    assert [row["reason"] for row in project.json("show", "now", *kept, "with-env.sh")["paths"]] == [
        "saved"
    ] * 6
    assert b"Ev77" not in project.stored_bytes()
