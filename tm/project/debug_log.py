"""Switch the debug log on: `--verbose` and `TM_LOG`. Import this only when one of them is given."""

import logging
import os
import sys
from collections.abc import Mapping

from tm.model.text import inert
from tm.secrets.redaction import Redactor
from tm.store.home import Home

_ON = ("1", "true", "yes", "on", "debug", "info")
_OFF = ("", "0", "false", "no", "off")


class _SafeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return inert(Redactor()(super().format(record)))


def without_stderr(setting: str) -> str:
    """Give the value of TM_LOG for a process whose stderr nobody reads: there, 1 means $TM_HOME/tm.log."""
    return "tm.log" if setting.lower() in _ON else setting


def start(environ: Mapping[str, str], *, verbose: bool = False, has_stderr: bool = True) -> None:
    """Log to stderr with `verbose` or TM_LOG=1, and to the file that any other TM_LOG names."""
    home, setting = Home(environ), environ.get("TM_LOG", "")
    if not has_stderr:
        setting = without_stderr(setting)
    handlers: list[logging.Handler] = []
    if verbose or setting.lower() in _ON:
        handlers.append(logging.StreamHandler(sys.stderr))
    if setting.lower() not in _ON + _OFF:
        # A relative name is taken from TM_HOME. In the project, the log would be saved like any change.
        path = os.path.join(home.path, home.expand(setting))
        try:
            os.makedirs(home.path, 0o700, exist_ok=True)
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o600))
            handlers.append(logging.FileHandler(path, encoding="utf-8"))
        except OSError as error:  # A log that cannot be written must not stop the work.
            if has_stderr:
                print(inert(f"tm: TM_LOG: cannot write {path}: {error.strerror}"), file=sys.stderr)
    for handler in handlers:
        handler.setFormatter(_SafeFormatter("%(asctime)s %(process)d %(name)s: %(message)s"))
    if handlers:
        logger = logging.getLogger("tm")
        logger.handlers, logger.propagate = handlers, False
        logger.setLevel(logging.DEBUG)
