import os
import shutil

import pytest

from support import read_tree
from tm_sandbox import folders

REMOVE = "import pathlib, sys; from tm_sandbox import folders; folders.remove(pathlib.Path(sys.argv[1]))"


@pytest.fixture
def source(tmp_path):
    root = tmp_path / "source"
    (root / "empty").mkdir(parents=True, mode=0o750)
    (root / ".run").write_text("bytes")
    (root / ".run").chmod(0o711)
    os.link(root / ".run", root / "twin")
    (root / "dangling").symlink_to("nowhere")
    (root / "up").symlink_to("..")
    for name in (".run", "empty"):
        os.utime(root / name, (1_000_000, 1_000_000))
    return root


def assert_faithful(source, target):
    assert read_tree(target) == read_tree(source)
    assert {(target / name).stat().st_mtime for name in (".run", "empty")} == {1_000_000}
    assert not (target / ".run").samefile(source / ".run")


@pytest.mark.backend("host")
@pytest.mark.permissions
def test_remove_opens_locked_folders_and_follows_no_link(world):
    kept = world.write("outside/file")
    kept.parent.chmod(0o500)
    inner = world.write("tree/locked/inner/file").parent
    (inner / "link").symlink_to(kept.parent)
    for folder in (inner, inner.parent, inner.parents[1]):
        folder.chmod(0)
    world.evaluate(REMOVE, world.base / "tree")
    assert not (world.base / "tree").exists()
    assert kept.exists()
    assert kept.parent.stat().st_mode & 0o777 == 0o500


def test_remove_reaches_any_depth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(1200):
        os.mkdir("deep")
        os.chdir("deep")
    os.chdir(tmp_path)
    folders.remove(tmp_path / "deep")
    assert os.listdir(tmp_path) == []


def test_remove_takes_a_link_a_file_or_nothing(source):
    for name in ("up", "dangling", "twin", "absent", ".run/below"):
        folders.remove(source / name)
    assert sorted(os.listdir(source)) == [".run", "empty"]


def test_clone_is_faithful_and_shares_no_file(source, tmp_path):
    folders.clone(source, tmp_path / "new/target")
    assert_faithful(source, tmp_path / "new/target")
    assert (tmp_path / "new/target/twin").stat().st_nlink == 1


def test_clone_works_with_a_cp_that_cannot_share_blocks(source, tmp_path, monkeypatch):
    script = f'#!/bin/sh\ncase $1 in -c|--*) exit 64;; esac\nexec {shutil.which("cp")} "$@"\n'
    (tmp_path / "cp").write_text(script)
    (tmp_path / "cp").chmod(0o755)
    monkeypatch.setattr(os, "defpath", str(tmp_path))
    folders.clone(source, tmp_path / "target")
    assert_faithful(source, tmp_path / "target")


def test_clone_refuses_an_existing_target_and_a_missing_source(source, tmp_path):
    with pytest.raises(FileExistsError):
        folders.clone(source, source / "dangling")
    with pytest.raises(FileNotFoundError):
        folders.clone(tmp_path / "absent", tmp_path / "target")
