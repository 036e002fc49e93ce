name: Evals

on:
  pull_request:
    types: [opened, reopened, synchronize, edited] # `edited` covers a new base branch
  merge_group:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  evals:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install --editable .
      - uses: ./ # zizmor: ignore[self-repository] actionlint knows only this form
