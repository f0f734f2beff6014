import json
import os
import random
import time
from pathlib import Path

from support import Project
from tm.operations.open_version import open_version
from tm.project.saving import save
from tm.store import age_layers, save_points
from tm.store.reader import Reader
from tm.store.writer import Writer


def date(project, path, second):
    os.utime(project.root / path, (1_700_000_000 + second,) * 2)


def order(root):
    files = [path for path in Path(root).rglob("*") if path.is_file()]
    times = {path.stat().st_mtime_ns for path in files}
    return [
        {str(p.relative_to(root)) for p in files if p.stat().st_mtime_ns == each} for each in sorted(times)
    ]


def copied(project, ref):
    return project.json("open", ref, "--dir", project.base / f"copy-{os.urandom(4).hex()}", code=0)["path"]


def fill(project, files):
    project.configure()
    for number in random.Random(1).sample(range(files), files):
        project.write(path := f"d{number % 7}/f{number}", str(number))
        date(project, path, number * 37 % files)


def test_every_save_point_keeps_its_order_through_edits_and_gc(project, monkeypatch):
    monkeypatch.setattr(age_layers, "MOST_LAYERS", 3)
    fill(project, 150)
    chance, orders = random.Random(2), {}
    with project.opened() as opened:
        for step in range(14):
            for number in chance.sample(range(170), chance.choice([1, 40, 70])):
                project.write(path := f"d{number % 7}/f{number}", f"step {step}")
                date(project, path, chance.randrange(-500, 500))
                if chance.random() < 0.2:
                    (project.root / path).unlink()
            saved = save(opened, "manual")
            orders[saved.point.id] = order(project.root)
            assert len(saved.manifest.ages.recent) <= age_layers.MOST_RECENT
            assert saved.manifest.ages.depth <= 3
    project.tm("gc", code=0)
    with project.opened() as opened:
        for ref, wanted in orders.items():
            assert order(open_version(opened, ref, str(project.base / ref)).path) == wanted


def test_a_touch_makes_no_save_point_but_is_remembered(project):
    fill(project, 100)
    project.save()
    for number in range(80):
        date(project, f"d{number % 7}/f{number}", 1000 - number)
    assert project.json("save")["created"] is False
    wanted = order(project.root)
    project.steps({"later": ""})
    project.tm("gc", code=0)
    assert order(copied(project, "1")) == wanted


def test_one_edit_writes_nothing_for_times(project, opened):
    fill(project, 300)
    first = save(opened, "manual").manifest.ages
    project.write("d0/f0", "edited")
    second = save(opened, "manual").manifest.ages
    assert (second.layer, second.recent.items() - first.recent.items()) == (
        first.layer,
        {("d0/f0", (project.root / "d0/f0").stat().st_mtime_ns)},
    )


def test_copies_have_recent_dates_whatever_the_files_had(project):
    project.configure()
    os.utime(project.write("ancient"), (0, 0))
    os.utime(project.write("future"), (4e9, 4e9))
    copy = Path(copied(project, project.save()))
    assert order(copy) == [{"ancient"}, {"timemachine.yml"}, {"future"}]
    assert all(0 < time.time() - path.stat().st_mtime < 600 for path in copy.iterdir())


def test_a_bundle_carries_the_order_of_the_newest_files(project):
    fill(project, 100)
    project.save()
    project.tm("push", "--file", bundle := project.base / "points.bundle", "--yes", code=0)
    other = Project(project.base, "other")
    other.configure()
    other.tm("pull", "--file", bundle, code=0)
    assert order(copied(other, "1"))[1:] == order(project.root)[-age_layers.LEAST_RECENT :]


def test_save_points_without_times_are_ordered_by_their_history(project, opened):
    project.configure()
    for change in ({"a": "1", "b": "1", "c.o": "\x7fELF"}, {"b": "2"}, {"a": "2", "c.o": "\x7fELF 2"}):
        project.steps(change)
    for point in save_points.newest_first(opened.store):
        with Reader(opened.store) as reader, Writer(opened.store) as writer:
            header, _, message = reader.read("commit", point.commit).partition(b"\n\n")
            fields = {
                key: value for key, value in json.loads(message).items() if key not in ("ages", "format")
            }
            commit = writer.add("commit", header + b"\n\n" + json.dumps(fields).encode())
        opened.store.db.rows("UPDATE save_points SET commit_id = ? WHERE number = ?", commit, point.number)
    assert order(copied(project, "3")) == [{"c.o"}, {"timemachine.yml"}, {"b"}, {"a"}]


def test_goto_makes_what_it_writes_newest_and_keeps_the_order_among_it(project):
    project.configure()
    for second, path in enumerate(("c", "a", "b", "kept", "timemachine.yml")):
        if path != "timemachine.yml":
            project.write(path, "first")
        date(project, path, second)
    project.save()
    project.steps(dict.fromkeys("abc", "second"))
    project.tm("goto", "1", code=0)
    assert order(project.root) == [{"kept"}, {"timemachine.yml"}, {"c"}, {"a"}, {"b"}]
    assert (project.root / "kept").stat().st_mtime == 1_700_000_003
