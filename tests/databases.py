"""Fill and read a SQLite database with one table, `orders`."""

import sqlite3
from contextlib import closing


def sql(project, script, name="dev.db"):
    with closing(sqlite3.connect(project.root / name)) as db:
        db.executescript(script)


def rows(project, name="dev.db"):
    with closing(sqlite3.connect(project.root / name)) as db:
        return [x for (x,) in db.execute("SELECT x FROM orders")]
