name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  lint-and-test:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    # .ci/run is written for Debian. The tests start sandboxes and containers of their own,
    # which takes privileges, and leave orphans for an init process to collect.
    container:
      image: node:20-bookworm # Debian 12, with a Node that is newer than Debian's
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: .ci/run
