"""Folders for a searcher to search: a tree's own, a fetched one, or a copy."""

import contextlib
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from evalharness.findings import InputError, input_error
from evalharness.privacy.masking import without_credentials
from evalharness.results import Outcome
from evalharness.sides.checkout import check_out
from evalharness.sides.trees import Tree, setup_failure
from evalharness.suites.config import GitCorpus
from evalharness.system.files import cache_dir, real_path, write_atomically
from evalharness.system.git import Repo
from evalharness.targets.corpus import list_originals

# So that the files are the same bytes, whatever the user's own settings are.
_NO_CONVERSION = (
    *("-c", "core.autocrlf=false"),
    *("-c", "core.eol=lf"),
    *("-c", f"core.attributesFile={os.devnull}"),
)
_ALL_REFS = ("+refs/heads/*:refs/h/*", "+refs/tags/*:refs/t/*")


@dataclass(frozen=True)
class CorpusFolder:
    path: Path  # absolute. It may not exist.
    label: str  # for the report's Method
    failure: Outcome | None = None  # where it could not be fetched


class Corpora:
    """Makes them in the command's scratch folder."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._failures: dict[tuple[str, str, str | None], Outcome] = {}
        self._copies: list[Path] = []

    def of_tree(self, corpus: str | GitCorpus, tree: Tree) -> CorpusFolder:
        """The tree's own folder, or a new copy of the repository."""
        if isinstance(corpus, str):
            return CorpusFolder(real_path(tree.root / corpus), corpus)
        destination = self._new_folder() / "corpus"
        failure = self._fetch(corpus, tree, destination)
        label = f"{without_credentials(corpus.git)} at {corpus.commit}"
        if corpus.path:
            label += f", folder {corpus.path}"
        return CorpusFolder(destination, label, failure)

    def fetch_error(
        self, corpus: str | GitCorpus, tree: Tree, *, use_cache: bool = True
    ) -> InputError | None:
        if isinstance(corpus, str):
            return None
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            try:
                fetch_corpus(_located(corpus, tree), Path(folder), use_cache=use_cache)
            except InputError as error:
                return error
        return None

    def from_commit(self, repo: Repo, commit: str, folder: str) -> Path:
        """A new copy of a folder, given from the repository's root."""
        top = self._new_folder() / repo.top.name
        check_out(repo, commit, top, only="" if folder == "." else folder)
        return top / folder

    def copy_of(self, source: Path) -> Path:
        copy = self._new_folder() / source.name
        copy.mkdir()
        for file in list_originals(source):
            (copy / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / file, copy / file)
        return copy

    def remove_copies(self) -> None:
        """For when a suite has ended, so that many suites need the room of one."""
        while self._copies:
            shutil.rmtree(self._copies.pop(), ignore_errors=True)

    def _fetch(
        self, corpus: GitCorpus, tree: Tree, destination: Path
    ) -> Outcome | None:
        """Where the network fails, only the suites that need it get errors."""
        corpus = _located(corpus, tree)
        key = corpus.git, corpus.commit, corpus.path
        if key not in self._failures:
            try:
                fetch_corpus(corpus, destination)
            except InputError as error:
                first = error.findings[0]
                self._failures[key] = setup_failure(first.message, hint=first.hint)
        return self._failures.get(key)

    def _new_folder(self) -> Path:
        self._copies.append(Path(tempfile.mkdtemp(dir=self._scratch)))
        return self._copies[-1]


def _located(corpus: GitCorpus, tree: Tree) -> GitCorpus:
    """A repository's path counts from the user's own project."""
    local = tree.home / tree.prefix / corpus.git
    if os.path.isdir(local):
        return corpus.replaced(git=str(local))
    return corpus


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
    complaint = repo.fetch(source, corpus.commit, options=["--depth=1"])
    if complaint:  # some servers give out only branches and tags
        complaint = repo.fetch(source, *_ALL_REFS, options=[])
    if not repo.commit(corpus.commit):
        error = _fetch_error(corpus, complaint or "")
        raise UnreachableError(*error.findings) if complaint else error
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
