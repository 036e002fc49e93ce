name: CI

on:
  push:
    branches: [main]
  pull_request:
    types: [opened, reopened, synchronize, edited] # `edited` covers a new base branch

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.11", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          # The last is the default. The workers are also tested under the first.
          python-version: |
            3.9
            ${{ matrix.python }}
      - name: Allow the network namespace in which act runs
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  macos:
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: make test # the tests under act need Linux, and skip
