name: Sandboxes

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  conformance:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install bubblewrap and Podman
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends bubblewrap busybox-static podman runc
          # The runner is thrown away, and some tests start a sandbox inside another.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install tm
        run: make .venv/installed
      # As root, the suite runs again as an ordinary user and tries both kinds of engine.
      - name: bubblewrap, container and host
        if: runner.os == 'Linux'
        run: sudo --preserve-env=CI .venv/bin/pytest -n auto tests/sandbox
      - name: sandbox-exec and host
        if: runner.os == 'macOS'
        run: .venv/bin/pytest -n auto tests/sandbox/test_{conformance,seatbelt,folders,backends}.py
      - name: What Seatbelt denied
        if: failure() && runner.os == 'macOS'
        run: /usr/bin/log show --last 10m --style compact --predicate 'sender == "Sandbox"' | tail -n 500
