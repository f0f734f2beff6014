"""Run tm, and SIGKILL it at its Nth step that could change the disk. With N = 0, count the steps.

python die_at.py N TM-ARGUMENTS...

ONLY_COUNT in the environment names the one kind of step to count.
"""

import atexit
import os
import signal
import sys

from tm.entry import main
from tm.store.database import Database

limit, steps = int(sys.argv.pop(1)), 0
CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.symlink", "subprocess.Popen"}


def step(event):
    global steps
    steps += os.environ.get("ONLY_COUNT", event) == event
    if limit and steps == limit:
        os.killpg(0, signal.SIGKILL)


def watch(event, args):
    if event in CHANGES or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)):
        step(event)


def traced(self, path, connect=Database.__init__):
    connect(self, path)
    self._connection.set_trace_callback(lambda sql: sql.startswith("SELECT") or step("sql"))


sys.dont_write_bytecode = True
Database.__init__ = traced
sys.addaudithook(watch)
atexit.register(lambda: print(steps, file=sys.stderr))
sys.exit(main())
