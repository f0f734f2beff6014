"""Keep the traceback of a fault in tm, for the user to report."""

import os
import traceback
from collections.abc import Mapping

from tm.secrets.redaction import Redactor
from tm.store.home import Home


def keep_traceback(error: Exception, environ: Mapping[str, str]) -> str | None:
    """Write the traceback, without secrets, to crash.log in TM_HOME. Gives the path, if that worked."""
    path = os.path.join(Home(environ).path, "crash.log")
    try:
        with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(Redactor()("".join(traceback.format_exception(error))))
    except OSError:
        return None
    return path
