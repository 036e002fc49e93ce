- id: evalharness-verify
  name: evalharness verify
  description: Refuses a commit that changes a frozen suite, a file frozen with it, or its record.
  entry: evalharness verify --staged
  language: python
  # A hook with a file filter is skipped when a commit only deletes or renames the file.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0

- id: evalharness-validate
  name: evalharness validate
  description: Checks the suites, rows, rubrics and config that a commit changes.
  entry: evalharness validate --skip-unrelated --
  language: python
  files: (?i)\.(json|jsonc|jsonl|ndjson|yaml|yml|csv|tsv)$|(^|/)evalharness\.toml$
  require_serial: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0
