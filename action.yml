name: evalharness
description: Runs frozen evals on the base and on the change, and posts one comment.
branding:
  icon: lock
  color: blue

inputs:
  mode:
    description: >-
      `compare` verifies, scores both sides and gates. `verify` checks what git alone can show, and runs
      nothing of the change's. `publish` merges and posts saved results.
    default: compare
  github-token:
    description: For the fetch, approvals, the comment and history. The code under test never gets it.
    default: ${{ github.token }}
  anthropic-api-key:
    description: For the judge, if its provider is `anthropic`. The code under test never gets it.
    default: ""
  seal-key:
    description: The private key of sealed cases. The code under test never gets it.
    default: ""
  working-directory:
    description: The project's folder, relative to the workspace.
    default: .
  base:
    description: The branch or commit to compare with. By default it follows from the event.
    default: ""
  shard:
    description: I/N, to run one share of the cases. A job in `publish` mode merges the shares.
    default: ""
  result:
    description: >-
      In `publish` mode, the saved results: files, folders or globs, one a line. In the other modes, where
      to save the result. Relative to the workspace.
    default: ""
  comment:
    description: Whether to comment on the pull request.
    default: "true"
  comment-key:
    description: Each key has one comment. By default it is the working directory.
    default: ""
  upload:
    description: Whether to upload the HTML report as an artifact, and link to it.
    default: "true"
  history:
    description: >-
      Whether to show the trend from the branch `evalharness-history`. On the default branch, and only
      there, the run is also recorded and pushed, which needs `contents: write`. On `schedule`, the job fails
      if the run is worse than the earlier ones explain.
    default: "false"

outputs:
  verdict:
    description: pass, fail, integrity, incomplete or approval.
    value: ${{ steps.report.outputs.verdict }}
  regressed:
    description: The number of cases that regressed, in suites that gate.
    value: ${{ steps.report.outputs.regressed }}
  fixed:
    description: The number of cases that were fixed, in suites that gate.
    value: ${{ steps.report.outputs.fixed }}
  result:
    description: The path of the result, as JSON.
    value: ${{ steps.report.outputs.result }}
  report:
    description: The path of the report, as Markdown.
    value: ${{ steps.report.outputs.report }}

# Python always gets -I, so that nothing in the workspace can stand in for one of our modules.
runs:
  using: composite
  steps:
    - name: Install evalharness
      id: install
      shell: bash
      run: python3 -I "$GITHUB_ACTION_PATH/src/evalharness/github/install.py"

    - name: Fetch the base
      shell: bash
      env:
        EVALHARNESS_ACTION_PYTHON: ${{ steps.install.outputs.python }}
        EVALHARNESS_ACTION_FOLDER: ${{ steps.install.outputs.folder }}
        EVALHARNESS_ACTION_MODE: ${{ inputs.mode }}
        EVALHARNESS_ACTION_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        EVALHARNESS_ACTION_SHARD: ${{ inputs.shard }}
        EVALHARNESS_ACTION_RESULT: ${{ inputs.result }}
        EVALHARNESS_ACTION_COMMENT: ${{ inputs.comment }}
        EVALHARNESS_ACTION_UPLOAD: ${{ inputs.upload }}
        EVALHARNESS_ACTION_BASE: ${{ inputs.base }}
        EVALHARNESS_ACTION_HISTORY: ${{ inputs.history }}
        EVALHARNESS_ACTION_TOKEN: ${{ inputs.github-token }}
      run: |
        "$EVALHARNESS_ACTION_PYTHON" -I -m evalharness.cli.action prepare

    - name: Run the evals
      shell: bash
      env:
        EVALHARNESS_ACTION_PYTHON: ${{ steps.install.outputs.python }}
        EVALHARNESS_ACTION_FOLDER: ${{ steps.install.outputs.folder }}
        EVALHARNESS_ACTION_MODE: ${{ inputs.mode }}
        EVALHARNESS_ACTION_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        EVALHARNESS_ACTION_SHARD: ${{ inputs.shard }}
        EVALHARNESS_ACTION_RESULT: ${{ inputs.result }}
        EVALHARNESS_ACTION_HISTORY: ${{ inputs.history }}
        EVALHARNESS_ACTION_ANTHROPIC_KEY: ${{ inputs.anthropic-api-key }}
        EVALHARNESS_SEAL_KEY: ${{ inputs.seal-key || env.EVALHARNESS_SEAL_KEY }}
      # If Python is killed, the next step finds no result and reports `incomplete`.
      run: |
        word=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$word"
        "$EVALHARNESS_ACTION_PYTHON" -I -m evalharness.cli.action evaluate 2>&1 || echo "It ended with code $?."
        printf '\n::%s::\n' "$word"

    - name: Write the report
      id: report
      shell: bash
      env:
        EVALHARNESS_ACTION_PYTHON: ${{ steps.install.outputs.python }}
        EVALHARNESS_ACTION_FOLDER: ${{ steps.install.outputs.folder }}
        EVALHARNESS_ACTION_MODE: ${{ inputs.mode }}
        EVALHARNESS_ACTION_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        EVALHARNESS_ACTION_SHARD: ${{ inputs.shard }}
        EVALHARNESS_ACTION_RESULT: ${{ inputs.result }}
        EVALHARNESS_ACTION_UPLOAD: ${{ inputs.upload }}
        EVALHARNESS_ACTION_HISTORY: ${{ inputs.history }}
        EVALHARNESS_ACTION_TOKEN: ${{ inputs.github-token }}
      run: |
        "$EVALHARNESS_ACTION_PYTHON" -I -m evalharness.cli.action report

    - name: Upload the HTML report
      id: upload
      if: steps.report.outputs.page
      continue-on-error: true # the comment then has no link
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        path: ${{ steps.report.outputs.page }}
        archive: false

    - name: Publish the report
      shell: bash
      env:
        EVALHARNESS_ACTION_PYTHON: ${{ steps.install.outputs.python }}
        EVALHARNESS_ACTION_FOLDER: ${{ steps.install.outputs.folder }}
        EVALHARNESS_ACTION_MODE: ${{ inputs.mode }}
        EVALHARNESS_ACTION_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        EVALHARNESS_ACTION_SHARD: ${{ inputs.shard }}
        EVALHARNESS_ACTION_RESULT: ${{ inputs.result }}
        EVALHARNESS_ACTION_COMMENT: ${{ inputs.comment }}
        EVALHARNESS_ACTION_COMMENT_KEY: ${{ inputs.comment-key }}
        EVALHARNESS_ACTION_PAGE_URL: ${{ steps.upload.outputs.artifact-url }}
        EVALHARNESS_ACTION_TOKEN: ${{ inputs.github-token }}
      run: |
        "$EVALHARNESS_ACTION_PYTHON" -I -m evalharness.cli.action publish

    - name: Exit with the verdict
      shell: bash
      env:
        CODE: ${{ steps.report.outputs.code }}
      run: exit "${CODE:-4}"
