"""The `tm` program."""

import sys


def main() -> int:
    if sys.platform == "win32":
        print("tm needs Linux or macOS. On Windows, run it inside WSL 2: wsl --install", file=sys.stderr)
        return 3
    from tm.cli.main import run

    return run(sys.argv[1:])
