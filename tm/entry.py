"""The `tm` program."""

import sys


def main() -> int:
    from tm.cli.main import run

    return run(sys.argv[1:])
