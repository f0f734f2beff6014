"""The `tm` program."""

import gc
import os
import sys


def main() -> int:
    if sys.platform == "win32":
        print("tm needs Linux or macOS. On Windows, run it inside WSL 2: wsl --install", file=sys.stderr)
        return 3
    if sys.getfilesystemencoding() != "utf-8":
        # Stored names and commands must mean the same bytes under every locale.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # A command is mostly imports, which make no garbage; searching them for it takes a tenth of its time.
    gc.set_threshold(200_000)
    if sys.argv[1:3] == ["hook", "run"] and not {"-h", "--help"} & set(sys.argv):
        # Hooks run on every tool call, and loading the command line would take longer than their work.
        from tm.hooks import hook

        hook.main()
    from tm.cli.main import run

    code = run(sys.argv[1:])
    gc.freeze()
    return code
