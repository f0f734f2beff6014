"""Switch the debug log on: `--verbose` and `TM_LOG`. Import this only when one of them is given."""

import logging
import os
import sys
from collections.abc import Mapping
from contextlib import suppress

from tm.model.text import inert
from tm.secrets.redaction import Redactor
from tm.store.home import Home

_ON = ("1", "true", "yes", "on", "debug", "info")
_OFF = ("", "0", "false", "no", "off")


class _SafeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return inert(Redactor()(super().format(record)))


def start(environ: Mapping[str, str], *, verbose: bool = False, has_stderr: bool = True) -> None:
    """Log to stderr with `verbose`, and to the file that TM_LOG names.

    TM_LOG=1 means stderr, or $TM_HOME/tm.log where nobody reads stderr, as in a hook.
    """
    home, wanted = Home(environ), environ.get("TM_LOG", "")
    is_on = wanted.lower() in _ON
    handlers: list[logging.Handler] = []
    if verbose or (is_on and has_stderr):
        handlers.append(logging.StreamHandler(sys.stderr))
    if wanted.lower() not in _OFF and not (is_on and has_stderr):
        # A relative name is taken from TM_HOME. In the project, the log would be saved like any change.
        path = os.path.join(home.path, "tm.log" if is_on else home.expand(wanted))
        with suppress(OSError):  # A log that cannot be written must not stop the work.
            os.makedirs(home.path, 0o700, exist_ok=True)
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o600))
            handlers.append(logging.FileHandler(path, encoding="utf-8"))
    logger = logging.getLogger("tm")
    for handler in handlers:
        handler.setFormatter(_SafeFormatter("%(asctime)s %(process)d %(name)s: %(message)s"))
    if handlers:
        logger.handlers, logger.propagate = handlers, False
        logger.setLevel(logging.DEBUG)
