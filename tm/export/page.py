"""A replay as one HTML file that needs nothing else."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from tm.model.results import to_json
from tm.operations.sharing.replay import Replay


def as_html(replay: Replay) -> str:
    page, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    return Template(page).substitute(
        title=html.escape(replay.title),
        # With no `<` in it, nothing can end the element. The script puts it on the page only as text.
        data=json.dumps(to_json(replay)).replace("<", "\\u003c"),
        style=style,
        script=script,
        style_hash=_digest(style),
        script_hash=_digest(script),
    )


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
