"""Debug messages through the standard `logging`, without the time that importing it would cost a hook."""

import sys


class Logger:
    """Log paths, ids and decisions. Never log a file's contents, a prompt or a variable's value."""

    def __init__(self, name: str) -> None:
        self._name = name

    def debug(self, message: str, *values: object, error: BaseException | None = None) -> None:
        """Log a message, and the traceback of `error`. Until `logging` is imported nobody listens."""
        if "logging" in sys.modules:
            import logging

            logging.getLogger(self._name).debug(message, *values, exc_info=error, stacklevel=2)
