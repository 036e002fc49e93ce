"""Git settings for the Action. They are kept out of the user's own config."""

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from evalharness.files import save
from evalharness.git import Repo, check_git_version

OLDEST_GIT_FOR_THE_ACTION = (2, 32)  # which takes its config from the environment
_TRUSTS_THE_ENVIRONMENT = (2, 38)  # for `safe.directory` too

# What a path must escape to be a pattern in an ignore file, as in `model [v2].bin`.
_SPECIAL_IN_PATTERN = re.compile(r"[*?\[\\ ]")


def config_variables(key: str, *values: str) -> dict[str, str]:
    """The environment variables that add these values to git's config."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(values))}
    for number, value in enumerate(values, first):
        variables[f"GIT_CONFIG_KEY_{number}"] = key
        variables[f"GIT_CONFIG_VALUE_{number}"] = value
    return variables


def trust_workspace() -> None:
    """In a container job another user owns the workspace, so git would refuse it."""
    workspace = os.path.realpath(os.environ.get("GITHUB_WORKSPACE") or ".")
    trusted = (workspace, f"{workspace}/*")
    os.environ.update(config_variables("safe.directory", *trusted))
    if check_git_version(_TRUSTS_THE_ENVIRONMENT):
        _trust_in_global_config(trusted)


def _trust_in_global_config(trusted: Iterable[str]) -> None:
    """In a stand-in for that config, which includes the real one."""
    settings = [("include.path", os.environ.get("GIT_CONFIG_GLOBAL") or "~/.gitconfig")]
    settings += [("safe.directory", folder) for folder in trusted]
    stand_in = Path(tempfile.mkdtemp(dir=os.environ.get("RUNNER_TEMP"))) / "gitconfig"
    for key, value in settings:
        Repo(stand_in.parent).run(
            "config", "--file", str(stand_in), "--add", key, value
        )
    os.environ["GIT_CONFIG_GLOBAL"] = str(stand_in)


def ignore_untracked(repo: Repo, folder: Path) -> None:
    """What an earlier step wrote is no part of the change, and the base may need it.

    From now on our git calls take it for ignored, so it can be borrowed or found
    lacking. The list of it is kept in `folder`.
    """
    # The list replaces the user's own excludes file, so it must hold what that hides.
    without_user_excludes = ("-c", f"core.excludesFile={os.devnull}")
    list_untracked = ("ls-files", "-z", "--others", "--exclude-standard", "--directory")
    patterns = []
    for path in repo.nul_fields(*without_user_excludes, *list_untracked):
        if "\n" not in path:  # no pattern can hold one
            patterns.append("/" + _SPECIAL_IN_PATTERN.sub(r"\\\g<0>", path))
    excludes_file = folder / "untracked"
    save(excludes_file, os.fsencode("\n".join(patterns)))
    os.environ.update(config_variables("core.excludesFile", str(excludes_file)))
