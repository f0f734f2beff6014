"""The `tm` program."""

import sys


def main() -> int:
    if sys.platform == "win32":
        print("tm needs Linux or macOS. On Windows, run it inside WSL 2: wsl --install", file=sys.stderr)
        return 3
    if sys.argv[1:3] == ["hook", "run"] and not {"-h", "--help"} & set(sys.argv):
        # Hooks run on every tool call, and loading the command line would take longer than their work.
        from tm.agents import hook

        hook.main()
    from tm.cli.main import run

    return run(sys.argv[1:])
