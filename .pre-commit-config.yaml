# Our own hooks, from this checkout. `make demo` or `make test` creates .venv.
repos:
  - repo: local
    hooks:
      - id: evalharness-verify
        name: evalharness verify
        entry: .venv/bin/evalharness verify --staged
        language: system
        always_run: true
        pass_filenames: false
      - id: evalharness-validate
        name: evalharness validate
        entry: .venv/bin/evalharness validate --skip-unrelated
        language: system
        files: ^(fixtures/|evalharness\.toml$)
