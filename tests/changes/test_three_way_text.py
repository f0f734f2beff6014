import random

import pytest

from tm.changes.three_way_text import ThreeTexts, merge_texts


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        pytest.param("a\nb\n", "a\nB\n", "A\nb\n", "A\nB\n", id="neighbouring lines"),
        pytest.param("a\nb\n", "a\nB\n", "a\nc\n", None, id="one line"),
        pytest.param("a\nz\n", "a\nb\nz\n", "a\nc\nz\n", None, id="insertions at one place"),
        pytest.param("a\nb\nc\nz\n", "a\nb\nX\nc\nz\n", "a\nz\n", None, id="insertion in what goes"),
        pytest.param("a\nb\nc\nd\n", "a\nb\nd\n", "a\n", "a\n", id="overlapping deletions"),
        pytest.param("a\nb\n", "a\nb\nc\n", "a", "a\nc", id="no final line end"),
        pytest.param("a\nb", "a\nb\nc", "a", "a\nc", id="appended to an open line"),
        pytest.param("a\nb\n", "a\r\nb\r\nc\r\n", "A\nb\n", "A\r\nb\r\nc\r\n", id="converted to CRLF"),
        pytest.param("a\r\nb\n", "a\r\nB\n", "A\r\nb\n", "A\r\nB\n", id="mixed line ends"),
        pytest.param("a\nc\n", "a\nb\nC\n", "a\nb\nc\n", "a\nb\nC\n", id="already put back"),
    ],
)
def test_merges_edits_unless_they_touch_the_same_lines(opened, base, ours, theirs, expected):
    (merged,) = merge_texts(opened.store, [ThreeTexts(base.encode(), ours.encode(), theirs.encode())])
    assert merged == (expected and expected.encode())


def test_a_block_comes_out_from_among_blocks_that_begin_and_end_alike(opened):
    def text(names):
        return "".join(
            f"@test\n{'@slow' if n % 2 else '@quick'}\nf{n} {{\n  g{n}\n}}\n\n" for n in names
        ).encode()

    chance, files, expected = random.Random(1), [], []
    for _ in range(200):
        names = chance.sample(range(20), 5)
        undone, later = chance.sample(names, 2)
        base = [n for n in names if n != later]
        files.append(ThreeTexts(text(base), text(names), text(n for n in base if n != undone)))
        expected.append(text(n for n in names if n != undone))
    assert merge_texts(opened.store, files) == expected
