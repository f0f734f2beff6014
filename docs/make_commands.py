"""Write commands.md from the program's own help. `make docs` runs this."""

import inspect
from pathlib import Path

import typer

from tm.cli.main import load
from tm.cli.overview import BY_TASK

HEAD = """\
# Commands

Written from the program by `make docs`. [Verdicts](verdicts.md) explains REFs and exit codes.

Every command takes `-C DIR`, works from a subfolder, and never prompts without a terminal. Those that
report take `--json`: one object on stdout, errors included (`{"error": …}`), with progress on stderr.
Those that take a REF take `--session ID`, the session that `ev-N` counts in. `tm --install-completion`
makes your shell complete commands and REFs.
"""
COMMON = ("-C", "--json", "--session", "-h")


def describe(name, command):
    if inner := getattr(command, "commands", None):
        return [
            line
            for word, each in inner.items()
            if not each.hidden
            for line in describe(f"{name} {word}", each)
        ]
    context = typer.Context(command)
    arguments = [each.metavar for each in command.params if each.param_type_name == "argument"]
    about, _, examples = inspect.cleandoc(command.help).partition("\b")
    lines = ["", f"### {' '.join(['tm', name, *arguments])}", "", about.strip()]
    options = (each.get_help_record(context) for each in command.params if each.param_type_name == "option")
    rows = [row for row in options if row and not row[0].startswith(COMMON)]
    if rows:
        lines += ["", "| Option | |", "|---|---|"]
        lines += ["| `{}` | {} |".format(*(cell.replace("|", "\\|") for cell in row)) for row in rows]
    if examples:
        lines += ["", "```sh", *(line[line.index("tm ") :] for line in examples.strip().splitlines()), "```"]
    return lines


def reference():
    commands = typer.main.get_command(load()).commands
    lines = [HEAD.rstrip()]
    for task, names in BY_TASK.items():
        lines += ["", f"## {task}", *(line for name in names for line in describe(name, commands[name]))]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("commands.md").write_text(reference())
