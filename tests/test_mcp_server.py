"""`tm mcp`."""

import json

import anyio
import pytest
from mcp import Client, StdioServerParameters

from support import TM, read_tree

pytestmark = pytest.mark.usefixtures("sandbox")


def test_the_sdks_own_client_can_look_and_check_but_not_approve_or_change(project):
    project.write(".env", "KEY=decoy-value-1234\n")
    project.write("secrets.yml", "signing: tracked-before\n")
    project.git("init", "-q")
    project.git("add", "secrets.yml")
    project.init("test ! -e broken")
    project.write("secrets.yml", "signing: tracked-after\n")
    project.write("broken", "decoy-value-1234")
    project.write("odd\udcff")
    before = read_tree(project.root)

    async def session():
        env = project.env | {"TM_APPROVE_HASH": "ignored"}
        async with Client(
            StdioServerParameters(command=TM, args=["mcp"], cwd=project.root, env=env)
        ) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            tools = {
                tool.name: tool.input_schema.get("properties", {})
                for tool in (await client.list_tools()).tools
            }
            assert tools.keys() == {
                "status",
                "save",
                "timeline",
                "diff",
                "verify",
                "find_good",
                "revert",
                "bisect",
                "rescue",
            }
            assert not {"command", "apply", "overlay", "approve_hash"} & {
                key for keys in tools.values() for key in keys
            }
            assert (await call("status"))["approved"]
            assert (await call("save", note="mine"))["id"] == "sp-2"
            failed = await call("verify")
            assert (failed["verdict"], "log_tail" in failed) == ("FAIL", True)
            assert (await call("find_good"))["found"] == "sp-1"
            assert (await call("bisect"))["cause"]["note"] == "mine"
            assert "+[redacted]" in (await call("diff"))["patch"]
            assert "tracked-" not in json.dumps([await call("diff"), await call("bisect")])
            rescued = await call("rescue")
            assert (rescued["reverted"][0]["path"], rescued["applied"]) == ("broken", False)
            reverted = await call("revert", refs=["sp-2"])
            assert ("broken" in str(reverted["reverted"]), reverted["applied"]) == (True, False)
            assert len((await call("timeline"))["save_points"]) == 4
            refused = await client.call_tool("verify", {"ref": "sp-99"})
            assert (refused.is_error, "no save point" in refused.content[0].text) == (True, True)
            assert read_tree(project.root) == before
            project.configure("true")
            assert (await call("verify"))["verdict"] == "BLOCKED"

    anyio.run(session)
