"""`tm mcp`."""

import os

from tm.cli.app import Invocation, command
from tm.model.errors import TmError


@command("mcp", reports=False)
def mcp(call: Invocation) -> None:
    """Serve status, diff, verify and the searches to an agent, over stdio."""
    try:
        from tm.mcp_server import serve
    except ModuleNotFoundError:
        raise TmError(
            "tm mcp needs the mcp extra.", "Install tm again with it: pip install '.[mcp]'"
        ) from None
    serve(os.path.abspath(call.directory))
