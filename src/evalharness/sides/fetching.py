"""A corpus that is a repository at a commit, fetched once and kept in the cache."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from evalharness.files import cache_dir, write_atomically
from evalharness.findings import InputError, input_error
from evalharness.git import Repo
from evalharness.masking import without_credentials
from evalharness.suites.config import GitCorpus


def fetch_corpus(corpus: GitCorpus, destination: Path) -> None:
    """Fill the new folder `destination` with the commit's files. Raises InputError."""
    cached = cache_dir("corpora") / f"{corpus.commit}.pack"
    try:
        destination.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            repo = _from_cache(corpus, cached, Path(scratch, "cached"))
            repo = repo or _download(corpus, cached, Path(scratch, "fetched"))
            repo.run(
                *(
                    "-c",
                    "core.autocrlf=false",
                    "-c",
                    "core.eol=lf",
                    "-c",
                    f"core.attributesFile={os.devnull}",
                ),
                f"--work-tree={destination.absolute()}",
                *("read-tree", "--reset", "-u", corpus.commit),
                env={"GIT_LFS_SKIP_SMUDGE": "1"},
            )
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
    """The cache holds one pack a commit. Git checks every hash as it reads it, so damage is a miss."""
    repo = _scratch_repo(corpus, folder)
    pack = folder / ".git/objects/pack/cached.pack"
    try:
        shutil.copyfile(cached, pack)
    except OSError:
        return None
    return (
        repo
        if repo.maybe("index-pack", str(pack)) and repo.commit(corpus.commit)
        else None
    )


def _download(corpus: GitCorpus, cached: Path, folder: Path) -> Repo:
    repo = _scratch_repo(corpus, folder)
    source = os.path.abspath(corpus.git) if os.path.exists(corpus.git) else corpus.git
    fetch = (
        "-c",
        "gc.auto=0",
        "-c",
        "maintenance.auto=false",
        "fetch",
        "--quiet",
        "--no-tags",
    )
    unattended = {"GIT_TERMINAL_PROMPT": "0"}
    done = repo.call(*fetch, "--depth=1", "--", source, corpus.commit, env=unattended)
    if done.returncode:  # some servers give out only branches and tags
        done = repo.call(
            *fetch,
            "--",
            source,
            "+refs/heads/*:refs/h/*",
            "+refs/tags/*:refs/t/*",
            env=unattended,
        )
    if not repo.commit(corpus.commit):
        raise _not_fetched(corpus, done.stderr.decode(errors="replace").strip())
    _keep(repo, corpus.commit, cached)
    return repo


def _keep(repo: Repo, commit: str, cached: Path) -> None:
    objects = repo.run(
        "rev-list", "--objects", "--no-walk", "--no-object-names", commit
    )
    with contextlib.suppress(OSError):  # a cache that cannot be written costs only time
        write_atomically(
            cached, repo.run("pack-objects", "--quiet", "--stdout", stdin=objects)
        )


def _not_fetched(corpus: GitCorpus, said: str) -> InputError:
    advice = "Check `corpus.git` and `corpus.commit`, and that git can reach the repository unattended."
    return input_error(
        "corpus",
        f"cannot fetch commit {corpus.commit[:12]} from {without_credentials(corpus.git)}",
        hint="\n".join([*without_credentials(said).splitlines()[:1], advice]),
    )
