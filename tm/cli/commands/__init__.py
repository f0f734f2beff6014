"""One module for each command, with its rendering.

`tm --help` loads them all, so each imports its operation only when it runs.
"""
