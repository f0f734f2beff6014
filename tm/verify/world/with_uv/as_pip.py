"""`$TM_UV`: do with uv what a `python -m venv` or `pip` command would do, or else run that command.

It runs in the sandbox, in the project's Python, which may be old and has only its standard library.
Its arguments are uv's path and then the command.
"""

import ast
import csv
import glob
import hashlib
import os
import subprocess
import sys
import sysconfig
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import MAGIC_NUMBER, cache_from_source, find_spec

# pip's settings, by how uv is told of each. Addresses go in variables, as they may hold a password.
_VARIABLES = {
    "index-url": ["UV_INDEX_URL"],
    "extra-index-url": ["UV_EXTRA_INDEX_URL"],
    "trusted-host": ["UV_INSECURE_HOST"],
    "cert": ["SSL_CERT_FILE"],
    "client-cert": ["SSL_CLIENT_CERT"],
    "proxy": ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"],
    "timeout": ["UV_HTTP_TIMEOUT"],
    "default-timeout": ["UV_HTTP_TIMEOUT"],
    "retries": ["UV_HTTP_RETRIES"],
}
_LISTS = ("find-links", "constraint", "only-binary", "no-binary")
_SWITCHES = {"no-index": "--no-index", "pre": "--prerelease=allow"}
_IMMATERIAL = (
    *("cache-dir", "no-cache-dir", "config-file", "disable-pip-version-check", "no-color", "no-input"),
    *("progress-bar", "quiet", "verbose", "require-virtualenv", "root-user-action"),
    *("break-system-packages", "no-warn-script-location"),
)
# Like pip, take the best version from all the indexes, and read nothing that is meant for uv.
_LIKE_PIP = ("--index-strategy=unsafe-best-match", "--no-sources")
_COMPILE = ("-m", "compileall", "-qq", "--invalidation-mode=checked-hash", "-i-")


class NotForUvError(Exception):
    """uv cannot be trusted to end as the command would. The message says why."""


def main(uv: str, command: "list[str]") -> int:
    given = sys.stdin.buffer.read() if "/dev/stdin" in command else None
    is_pip = command[0].endswith("/pip")
    try:
        if sys.version_info < (3, 8):
            raise NotForUvError("this Python is too old for it")
        if is_pip and command[1:2] == ["install"]:
            install(uv, command[2:], given)
        elif is_pip and command[1:2] == ["freeze"]:
            run_uv(uv, sys.executable, ["freeze", "--quiet", *command[2:]], {})
        elif command[1:3] == ["-m", "venv"] and len(command) == 4 and not command[3].startswith("-"):
            make_environment(uv, command[3])
        else:
            raise NotForUvError("it has no such command")
        return 0
    except (NotForUvError, OSError, subprocess.CalledProcessError) as why:
        print(f"tm: going on without uv: {why}", file=sys.stderr, flush=True)
    code = subprocess.run(command, input=given).returncode
    return code if code >= 0 else 128 - code


def make_environment(uv: str, folder: str) -> None:
    """Make what venv makes, with the same pip and setuptools. Installing those is nearly all of its time."""
    import venv

    ensurepip = find_spec("ensurepip")
    bundled = os.path.join(os.path.dirname(ensurepip.origin or ""), "_bundled") if ensurepip else ""
    names = ["pip", "setuptools"] if sys.version_info < (3, 12) else ["pip"]
    for place in filter(None, [sysconfig.get_config_var("WHEEL_PKG_DIR"), bundled]):
        found = [sorted(glob.glob(os.path.join(glob.escape(place), f"{name}-*.whl"))) for name in names]
        if all(found):
            venv.main(["--without-pip", folder])
            python = os.path.join(os.path.abspath(folder), "bin", "python")
            run_uv(uv, python, ["install", "--quiet", "--no-index", *(each[-1] for each in found)], {})
            add_bytecode(folder)
            return
    raise NotForUvError("this Python comes without pip")


def install(uv: str, arguments: "list[str]", given: "bytes | None") -> None:
    options = list(_LIKE_PIP)
    variables = {"UV_NATIVE_TLS": "1", "UV_SYSTEM_CERTS": "1"}
    if os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE"):
        variables["SSL_CERT_FILE"] = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ["CURL_CA_BUNDLE"]
    for name, value in pip_settings().items():
        if name in _VARIABLES:
            variables.update(dict.fromkeys(_VARIABLES[name], value.replace("\n", " ").strip()))
        elif name in _LISTS:
            options += [f"--{name}={each}" for each in value.split()]
        elif name in _SWITCHES:
            options += [_SWITCHES[name]] if value.lower() in ("1", "y", "yes", "t", "true", "on") else []
        elif name not in _IMMATERIAL:
            raise NotForUvError(f"it has nothing like pip's setting {name}")
    run_uv(uv, sys.executable, ["install", *options, *arguments], variables, given)
    add_bytecode(sys.prefix)


def pip_settings() -> "dict[str, str]":
    """Ask pip for the settings of `pip install`. Only it knows all the files that it reads."""
    listed = subprocess.check_output([sys.executable, "-I", "-m", "pip", "config", "list"], text=True)
    rows = [line.partition("=")[::2] for line in listed.splitlines()]
    return {
        key[len(section) :]: ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")
        for key, value in rows
        if key.startswith(section) and value != "''"
    }


def run_uv(
    uv: str, python: str, arguments: "list[str]", variables: "dict[str, str]", given: "bytes | None" = None
) -> None:
    env = {key: value for key, value in os.environ.items() if key == "UV_CACHE_DIR" or key[:3] != "UV_"}
    # Copied, not linked: a write to an installed file must not reach the cache, nor the other way round.
    env.update(variables, UV_LINK_MODE="copy", UV_NO_CONFIG="1", UV_PYTHON=python)
    if subprocess.run([uv, "pip", *arguments], env=env, input=given).returncode:
        raise NotForUvError("it failed")


def add_bytecode(environment: str) -> None:
    """Give each installed package its bytecode, as pip does, compiling it only the first time.

    Without it every run of the check would compile all that it imports.
    """
    records = glob.glob(os.path.join(glob.escape(environment), "lib/*/site-packages/*.dist-info/RECORD"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(_add_bytecode_of, records))


def _add_bytecode_of(record: str) -> None:
    site = os.path.dirname(os.path.dirname(record))
    with open(record, encoding="utf-8", errors="replace", newline="") as file:
        rows = sorted(row for row in csv.reader(file) if row and row[0].endswith(".py") and row[0][0] != ".")
    compiled = [cache_from_source(row[0]) for row in rows]
    if not rows or os.path.exists(os.path.join(site, compiled[0])) or "__editable__" in rows[0][0]:
        return
    # The rows hold the sources' hashes, and Python checks each .pyc against its source as well.
    name = hashlib.sha256(MAGIC_NUMBER + ascii([rows, compiled]).encode()).hexdigest()
    kept = os.path.join(os.path.expanduser("~/.cache/python-bytecode"), f"{name}.zip")
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(kept) as archive:
        archive.extractall(site)
        return
    subprocess.run(
        [sys.executable, "-I", "-Wignore", *_COMPILE],
        input=b"\n".join(os.fsencode(row[0]) for row in rows),
        cwd=site,
    )
    draft = f"{kept}.{os.urandom(4).hex()}"
    with suppress(OSError):
        with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
            for path in compiled:
                with suppress(FileNotFoundError):  # Its source does not compile.
                    archive.write(os.path.join(site, path), path)
        os.replace(draft, kept)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
