"""Start another tm that outlives this one."""

import sys

from tm.store.home import Home


def start_in_background(home: Home, *args: str) -> None:
    import subprocess

    # Agents wait for a hook's streams to close, so the child has none of them. -P and the working
    # folder keep a project's own `tm` or `json` module from being imported.
    environ = {**home.environ, "TM_HOME": home.path}
    if environ.get("TM_LOG"):
        from tm.project.debug_log import without_stderr

        environ["TM_LOG"] = without_stderr(environ["TM_LOG"])
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "tm", *args],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env=environ,
        start_new_session=True,
    )
    child.returncode = 0  # Nobody waits for it, and Python need not warn about that.
