import subprocess
import sys

from tm.cli.main import load
from tm.cli.overview import MODULES


def test_help_lists_every_command():
    app = load()
    assert {each.name for each in (*app.registered_commands, *app.registered_groups)} == MODULES.keys()


def test_help_loads_no_operation_and_no_store():
    script = "import sys; from tm.cli.main import load; load(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "tm.cli.commands.rescue" in loaded.stdout.split()
    assert [name for name in loaded.stdout.split() if name.startswith(("tm.operations", "tm.store"))] == []
