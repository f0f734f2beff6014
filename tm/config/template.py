"""The timemachine.yml that `tm init` writes."""

import json


def first_file(setup: str, command: str, network: str, *, builds_only: bool) -> str:
    meaning = "no tests were found, so PASS means it builds" if builds_only else ""
    return f"""\
# How Time Machine checks this project. After a change, run `tm init` to approve it.
version: 1
verify:
  # Runs first, in a sandboxed copy, with the network.
  setup: {json.dumps(setup, ensure_ascii=False)}
  # Exit 0 means it works{"; " + meaning if meaning else ""}.
  command: {json.dumps(command, ensure_ascii=False)}
  timeoutSeconds: 600
  network: {network}  # for the command: allow | deny
capture:
  maxFileMB: 5  # for files that git does not track
  include: []  # ignored or secret-looking files to save anyway
  exclude: []  # not part of the project: never saved
config:
  files: [".env*"]  # only their key names are saved
  plain: []  # keys that are not secret: saved, and passed to the check
"""
