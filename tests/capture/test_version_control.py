"""The folders of version-control systems other than git."""

import shutil
from unittest import mock

import pytest

from support import read_tree
from tm.project.saving import save

OWN = [
    *(".jj/repo/op", ".hg/store/log", "deep/er/.svn/wc.db", ".bzr/branch", "_darcs/format", ".pijul/config"),
    *(".sl/store/log", ".fslckout", "lib/_FOSSIL_", "lib/CVS/Entries", "lib/CVS/Root", "RCS/app,v"),
]


def write_all(project, text):
    for path in (*OWN, "app"):
        project.write(path, text)


def save_as_format_1(project):
    """Make the save point that format 1 did, which knew of git alone."""
    with (
        mock.patch("tm.capture.scan.is_version_control", return_value=False),
        mock.patch("tm.capture.rules.is_version_control", return_value=False),
        mock.patch("tm.capture.scan.MANIFEST_FORMAT", 1),
        project.opened() as opened,
    ):
        save(opened, "manual")
        opened.store.distrust_cache()


def files_in(project, ref):
    copy = project.json("open", ref, "--dir", project.base / "copy", code=0)["path"]
    return {path for path, (kind, *_) in read_tree(copy).items() if kind == "file"}


def test_they_are_never_saved_even_when_included(project):
    project.configure(capture={"include": ["**"]})
    write_all(project, "private")
    project.steps({"app": "", "CVS/resume.txt": "", "RCS.md": ""})
    assert files_in(project, "1") == {"app", "CVS/resume.txt", "RCS.md", "timemachine.yml"}
    assert b"private" not in project.stored_bytes()


@pytest.mark.parametrize("since", ["changed", "deleted"])
def test_those_in_an_old_save_point_are_not_restored_compared_or_copied(project, since):
    project.configure()
    write_all(project, "first")
    save_as_format_1(project)
    assert project.object_file("first").exists()
    write_all(project, "second")
    if since == "deleted":
        shutil.rmtree(project.root / ".hg")
    before = read_tree(project.root, skip=("app",))
    assert [file["path"] for file in project.json("diff", "1", "now")["files"]] == ["app"]
    assert files_in(project, "1") == {"app", "timemachine.yml"}
    result = project.json("goto", "1", code=0)
    assert (result["written"], result["not_restored"]) == (["app"], [])
    assert read_tree(project.root, skip=("app",)) == before
    project.tm("fsck", code=0)


@pytest.mark.parametrize("old", [False, True])
def test_a_fixture_that_git_tracks_is_saved_and_restored(project, old):
    project.configure()
    project.write("fixtures/.hg/requires", "store")
    project.commit()
    project.write("fixtures/.hg/untracked")
    if old:
        save_as_format_1(project)
    else:
        project.save()
    shutil.rmtree(project.root / "fixtures")
    project.commit()
    assert project.json("goto", "1", code=0)["written"] == ["fixtures/.hg/requires"]


def test_those_in_an_old_save_point_are_not_shown_exported_pushed_or_given_to_a_check(project, sandbox):
    project.init("! git ls-files | grep hg")
    write_all(project, "first")
    save_as_format_1(project)
    assert [file["path"] for file in project.json("show", "2")["changed"]] == ["app"]
    assert ".hg" not in project.tm("export", "--format", "json", code=0).out
    project.tm("verify", "2", code=0)
    bundle = project.base / "out.bundle"
    assert "version-control data" in project.tm("push", "--yes", "--file", bundle, code=4).err
    assert not bundle.exists()
