"""tm's own disk filling up, on a small file system in a mount namespace of the test's own."""

import json
import shutil
import subprocess

from support import TM, need

STEPS = """
mount -t tmpfs -o size=24m small "$TM_HOME"
hook() { echo '{"session_id":"s","cwd":"'"$PWD"'","hook_event_name":"'$1'","prompt":"docs"}' |
  "$0" hook run claude-code; }
"$0" init --yes >&2; "$0" verify >&2
head -c 17000000 /dev/zero >"$TM_HOME/filler"
hook UserPromptSubmit >&2; echo docs >README; hook Stop >../stop
"$0" verify --json >../full || true
rm "$TM_HOME/filler"
"$0" find-good --json >../freed
"""


def test_a_check_that_runs_out_of_tms_disk_is_an_error_and_is_run_again(project, sandbox):
    unshare = ["unshare", "--map-root-user", "--mount"]
    need(shutil.which("unshare") and not subprocess.run([*unshare, "true"]).returncode, "no mount namespace")
    project.write(
        "t.py", "import tempfile\nwith tempfile.TemporaryFile(dir='.') as f: f.write(bytes(9**7 * 2))"
    )
    project.configure("python3 t.py")
    project.tm_home.mkdir()
    argv = [*unshare, "sh", "-ec", STEPS, TM]
    done = subprocess.run(argv, cwd=project.root, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    full, freed = (json.loads((project.base / name).read_text()) for name in ("full", "freed"))
    assert (full["verdict"], full["cause"]) == ("ERROR", "disk_full")
    assert freed["found"] == full["id"]
    assert '"block"' not in (project.base / "stop").read_text()
