"""Write tui.svg: the real TUI, on the demo's session, at its break. `make docs` runs this."""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tm.operations.opening import open_project
from tm.tui.app import open_at


async def picture(app):
    async with app.run_test(size=(100, 28)) as pilot:
        await pilot.pause(0.5)
        await app.workers.wait_for_complete()
        await pilot.press("b")
        await pilot.pause()
        return app.export_screenshot(title="tm tui", simplify=True)


with tempfile.TemporaryDirectory() as base:
    os.environ["TM_HOME"] = f"{base}/store"
    subprocess.run(
        [sys.executable, "-m", "tm", "demo", "--dir", f"{base}/shop"], check=True, capture_output=True
    )
    with open_project(os.path.realpath(f"{base}/shop"), os.environ) as project:
        svg = asyncio.run(picture(open_at(project, None, None)))
# Without its web fonts the picture fetches nothing.
Path(__file__).with_name("tui.svg").write_text(re.sub(r"(?s)@font-face \{.*?\}", "", svg))
