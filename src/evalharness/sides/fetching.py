"""A corpus that is a repository at a commit, fetched once and kept in the cache."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from evalharness.findings import InputError, input_error
from evalharness.privacy.masking import without_credentials
from evalharness.suites.config import GitCorpus
from evalharness.system.files import cache_dir, decode_lossy, write_atomically
from evalharness.system.git import Repo

# So that the files are the same bytes, whatever the user's own settings are.
_NO_CONVERSION = (
    *("-c", "core.autocrlf=false"),
    *("-c", "core.eol=lf"),
    *("-c", f"core.attributesFile={os.devnull}"),
)
# Maintenance would run on in the background, in a folder that we are about to remove.
_NO_MAINTENANCE = ("-c", "gc.auto=0", "-c", "maintenance.auto=false")
_ALL_REFS = ("+refs/heads/*:refs/h/*", "+refs/tags/*:refs/t/*")


class UnreachableError(InputError):
    """The repository gave no answer, so it may well have the commit."""


def fetch_corpus(
    corpus: GitCorpus, destination: Path, *, use_cache: bool = True
) -> None:
    """Fill the new folder `destination` with the corpus's files. Raises InputError."""
    cached = cache_dir("corpora") / f"{corpus.commit}.pack"
    try:
        destination.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            repo = None
            if use_cache:
                repo = _from_cache(corpus, cached, Path(scratch, "cached"))
            if repo is None:
                repo = _download(corpus, Path(scratch, "fetched"))
                _save_in_cache(repo, corpus.commit, cached)
            _write_files(repo, _tree(repo, corpus), destination)
    except OSError as error:
        raise input_error(
            "corpus",
            f"cannot write the corpus: {error.strerror}",
            path=str(destination),
            hint="Check the permissions and the free disk space.",
        ) from error


def _scratch_repo(corpus: GitCorpus, folder: Path) -> Repo:
    folder.mkdir()
    repo = Repo(folder, foreign=True)
    hashing = "sha1" if len(corpus.commit) == 40 else "sha256"
    repo.run("init", "--quiet", "--template=", f"--object-format={hashing}")
    return repo


def _from_cache(corpus: GitCorpus, cached: Path, folder: Path) -> Repo | None:
    """The cache holds one pack a commit."""
    repo = _scratch_repo(corpus, folder)
    pack = folder / ".git/objects/pack/cached.pack"
    try:
        shutil.copyfile(cached, pack)
    except OSError:
        return None
    # Git checks every hash as it reads the pack, so damage is a miss.
    if repo.text_or_none("index-pack", str(pack)) and repo.commit(corpus.commit):
        return repo
    return None


def _download(corpus: GitCorpus, folder: Path) -> Repo:
    repo = _scratch_repo(corpus, folder)
    source = corpus.git
    if os.path.exists(source):
        source = os.path.abspath(source)  # git runs in another folder
    fetch = (*_NO_MAINTENANCE, "fetch", "--quiet", "--no-tags")
    unattended = {"GIT_TERMINAL_PROMPT": "0"}
    done = repo.call(*fetch, "--depth=1", "--", source, corpus.commit, env=unattended)
    if done.returncode:  # some servers give out only branches and tags
        done = repo.call(*fetch, "--", source, *_ALL_REFS, env=unattended)
    if not repo.commit(corpus.commit):
        error = _fetch_error(corpus, decode_lossy(done.stderr).strip())
        raise UnreachableError(*error.findings) if done.returncode else error
    return repo


def _save_in_cache(repo: Repo, commit: str, cached: Path) -> None:
    objects = repo.run(
        "rev-list", "--objects", "--no-walk", "--no-object-names", commit
    )
    pack = repo.run("pack-objects", "--quiet", "--stdout", stdin=objects)
    with contextlib.suppress(OSError):  # a cache that cannot be written costs only time
        write_atomically(cached, pack)


def _tree(repo: Repo, corpus: GitCorpus) -> str:
    if corpus.path is None:
        return corpus.commit
    tree = f"{corpus.commit}:{corpus.path}"
    if repo.text_or_none("cat-file", "-t", tree) != "tree":
        raise input_error(
            "corpus",
            f"commit {corpus.commit[:12]} has no folder `{corpus.path}`",
            hint="Check `corpus.path`, which is relative to that repository's root.",
        )
    return tree


def _write_files(repo: Repo, tree: str, destination: Path) -> None:
    options = (*_NO_CONVERSION, f"--work-tree={destination.absolute()}")
    env = {"GIT_LFS_SKIP_SMUDGE": "1"}
    repo.run(*options, "read-tree", "--reset", "-u", tree, env=env)


def _fetch_error(corpus: GitCorpus, stderr: str) -> InputError:
    source = without_credentials(corpus.git)
    first_line = without_credentials(stderr).splitlines()[:1]
    advice = (
        "Check `corpus.git` and `corpus.commit`,"
        " and that git can reach the repository unattended."
    )
    return input_error(
        "corpus",
        f"cannot fetch commit {corpus.commit} from {source}",
        hint="\n".join([*first_line, advice]),
    )
