from tm.changes.flaws import Flaw
from tm.changes.undoing import Dangling, without_step
from tm.store.reader import Reader

# Each file before the step, after it, today, and with only the step undone.
FILES = {
    "quotes.py": ("x = 'a'\n", "x = 'a'.upper()\n", 'x = "a".upper()\n', 'x = "a"\n'),
    "money.py": ("def fmt(c): pass\n",) * 2 + ("def show(c): pass\n",) * 2,
    "report.py": tuple(f"import money\n{call}(1)\n" for call in ("money.fmt", "str", "str", "money.show")),
    "plain.txt": ("a\nb\n", "A\nb\n", "A\nB\n", "a\nB\n"),
}


def test_lines_come_back_with_todays_layout_and_names_but_a_later_edit_of_them_conflicts(history):
    files = FILES | {"edited.py": ("f(a)\n", "f(b)\n", "f(b, c)\n")}
    store, *versions = history(*({path: texts[n] for path, texts in files.items()} for n in range(3)))
    merged = without_step(store, *versions, lambda path: True)
    with Reader(store) as reader:
        found = {path: reader.blob(entry.oid).decode() for path, entry in reader.walk(merged.manifest.tree)}
    assert {path: found[path] for path in FILES} == {path: texts[3] for path, texts in FILES.items()}
    assert list(merged.conflicts) == ["edited.py"]


def test_a_name_that_later_work_uses_is_left_dangling(history):
    store, before, after, today = history(
        {"a.py": "pass\n"},
        {"a.py": "def short(): pass\n"},
        {"mail.py": "from a import short\n", "b.py": "1\n"},
    )
    dangling = Dangling(store, today)
    flaws = dangling.of(without_step(store, before, after, today, lambda path: True).manifest)
    assert flaws == [Flaw("mail.py", "short")]
    assert dangling.paths_behind(flaws[0], after) == {"mail.py"}
