import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tm.changes.lines import reverse, split_lines
from tm.changes.splitting import imports_apart, split
from tm.model.hunk import Hunk, HunkKind

TWO_BRANCHES = "if p <= 4:\n    return 3\nif p == 5:\n    return 2\n"


def hunk_of(former, present, path="a.py"):
    return Hunk(path, HunkKind.LINES, 0, *(tuple(split_lines(side.encode())) for side in (present, former)))


@pytest.mark.parametrize(
    ("former", "present", "alone"),
    [
        ("a==1\nb==1\n", "a==2\nb==2\n", ["a==1\nb==2\n", "a==2\nb==1\n"]),
        ("a==1\n", "new==1\na==2\n", ["a==2\n", "new==1\na==1\n"]),
        ("", "import a\nimport b\n", ["import b\n", "import a\n"]),
        ("", "@d\ndef f():\n    1\ndef g():\n    2\n", ["def g():\n    2\n", "@d\ndef f():\n    1\n"]),
        ("", "if a:\n    1\nelse:\n    2\n", [""]),
        ("", "f(\n1,\n2)\n", [""]),
        ("x()\n", "if a:\n    x()\n", ["x()\n"]),
        ("if p < 4:\n    return 1\n", "if p < 5:\n    return 2\n", ["if p < 4:\n    return 1\n"]),
        (TWO_BRANCHES, "if p <= 5:\n    return marks(p)\n", [TWO_BRANCHES]),
        ("if p <= 5:\n    return marks(p)\n", TWO_BRANCHES, ["if p <= 5:\n    return marks(p)\n"]),
    ],
)
def test_each_part_goes_back_alone(former, present, alone):
    assert [reverse(present.encode(), [part]).decode() for part in split(hunk_of(former, present))] == alone


def test_imports_are_set_apart_and_other_code_stays_whole():
    parts = imports_apart(hunk_of("", "import a\nfrom b import (\n    c,\n)\nx = 1\ny = 2\n"))
    assert [len(part.present) for part in parts] == [1, 3, 2]


TEXTS = st.lists(st.sampled_from(["a = 1\n", "a = 2\n", "b\n", "\n", "f(\n", ")\n", "if a:\n", "  c\n"])).map(
    "".join
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(TEXTS, TEXTS)
def test_the_parts_equal_the_whole_and_do_not_overlap(former, present):
    parts = split(hunk_of(former, present))
    assert reverse(present.encode(), parts) == former.encode()
    assert not any(one.overlaps(other) for n, one in enumerate(parts) for other in parts[:n])
