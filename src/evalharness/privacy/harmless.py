"""The few values that are plainly no secret. Any other value is one."""

import functools
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from evalharness.findings import InputError
from evalharness.system.git import Repo

# No `GITHUB_.*` and no `CI_.*`: tokens have such names too.
_SYSTEM_VARIABLE = re.compile(
    r"""
    (?:|MAN|INFO|PYTHON|NODE_|LD_LIBRARY_)PATH | HOME | (?:OLD)?PWD | TMPDIR | SHELL
    | USER | USERNAME | LOGNAME | HOSTNAME | LANG | LANGUAGE | LC_[A-Z]+ | TZ | XDG_\w+
    | TERM | TERM_PROGRAM | COLORTERM | LS_COLORS | EDITOR | PAGER
    | VIRTUAL_ENV_PROMPT | CONDA_DEFAULT_ENV | PYTEST_CURRENT_TEST
    | npm_(?:package_name|lifecycle_event) | GIT_(?:AUTHOR|COMMITTER)_\w+
    | GITHUB_(?:ACTION(?:_REF|_REPOSITORY)?|(?:TRIGGERING_)?ACTOR|EVENT_NAME|JOB|SHA)
    | GITHUB_(?:(?:BASE_|HEAD_)?REF|REF_NAME|WORKFLOW(?:_REF|_SHA)?)
    | GITHUB_(?:REPOSITORY(?:_OWNER)?(?:_ID)?|ACTOR_ID|RUN_ID)
    | GITHUB_(?:API|GRAPHQL|SERVER)_URL
    | RUNNER_(?:NAME|ENVIRONMENT) | Image(?:OS|Version)
    | CI_(?:COMMIT|MERGE_REQUEST|PROJECT|PIPELINE)_\w+
    | CI_(?:DEFAULT_BRANCH|JOB_NAME|JOB_STAGE|SERVER_URL)
    | EVALHARNESS_ACTION_(?:BASE|COMMENT_KEY|RESULT|WORKING_DIRECTORY)
    """,
    re.VERBOSE,
)
_ORDINARY_VALUE = re.compile(
    r"""
    production | development | disabled | localhost | 127\.0\.0\.1 | evalharness
    # A model, such as `claude-sonnet-4-5` or `openai/gpt-4o-mini`.
    | (?:[a-z-]{1,12}/)?
      (?:claude|gpt|o\d|gemini|gemma|llama|mistral|qwen|deepseek|text-embedding)
      [\d.]{0,4} (?:[-:][a-z\d.]{1,9}){1,6}
    """,
    re.VERBOSE | re.IGNORECASE,
)

_MOST_SEARCHES = 200  # each reads the whole repository. The rest count as secret

_project = Path()


def set_project(folder: Path) -> None:
    """For a process whose working directory is not in the project."""
    global _project
    _project = folder


def is_system_variable(name: str) -> bool:
    return _SYSTEM_VARIABLE.fullmatch(name) is not None


def is_plain(value: str) -> bool:
    """Whether it is harmless, as far as that can be told without git."""
    return bool(_ORDINARY_VALUE.fullmatch(value)) or os.path.exists(_project / value)


def committed(texts: Collection[str], commits: Sequence[str] = ()) -> frozenset[str]:
    """The texts that name a commit, or that a file of HEAD or of `commits` holds.

    The working tree does not count, since a job may write a key into a tracked file.
    """
    lines = frozenset(sorted(filter(str.isprintable, texts))[:_MOST_SEARCHES])
    if not lines:
        return lines
    try:
        return _committed(_project.absolute(), lines, tuple(commits))
    except (InputError, OSError):  # we may be masking that very error
        return frozenset()


@functools.lru_cache(maxsize=64)
def _committed(
    project: Path, texts: frozenset[str], commits: tuple[str, ...]
) -> frozenset[str]:
    repo = Repo.find(project)
    if repo is None:
        return frozenset()
    # Git reads `:/text` as a search, and `x@{y}` may be fatal.
    names = [text for text in texts if re.fullmatch(r"[\w./-]+", text)]
    found = zip(names, repo.commits(*names), strict=False)
    refs = {name for name, commit in found if commit}

    trees = dict.fromkeys(filter(None, repo.commits("HEAD", *commits)))
    if not trees:
        return frozenset(refs)
    # On stdin, since any user of the machine can read a command line.
    patterns = "\n".join(texts).encode()
    options = ("-h", "-I", "--no-color", "--fixed-strings", "-f", "-")
    lines = repo.call("grep", *options, *trees, "--", stdin=patterns).stdout
    return frozenset(refs | {text for text in texts if text.encode() in lines})
