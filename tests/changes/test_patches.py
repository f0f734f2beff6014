"""Many patches from one git process."""

from itertools import pairwise

import pytest

from tm.changes.patches import file_patches, many_file_patches
from tm.git import GitError
from tm.store import save_points


def test_many_patches_are_what_git_gives_for_each(project):
    project.init("true")
    like_gits_own = f"{'a' * 40} {'b' * 40}\n"
    project.steps(
        {"a": like_gits_own + "no end", "binary": b"\0\1"},
        {"a": None, "b": like_gits_own + "no end"},
        {"binary": b"\0\2", "empty": ""},
        {f"odd\n{like_gits_own}": "x"},
    )
    with project.opened() as opened:
        trees = [point.tree for point in save_points.newest_first(opened.store)][::-1]
        pairs = [(trees[0], trees[0]), *pairwise(trees)]
        for some in (pairs[:-1] * 15, pairs):
            each = {pair: file_patches(opened.store, *pair) for pair in set(some)}
            assert list(many_file_patches(opened.store, some)) == [each[pair] for pair in some]
        with pytest.raises(GitError):
            list(many_file_patches(opened.store, [(trees[0], "1" * 40)]))
