"""Random histories, checked by `verify` and by a model without git, hashes or records.

A tree is a dict. A suite `a` is the file `a.json`, and freezing it also freezes the
folder `a/`. In the model a record is just the part of the tree that it froze. Every
branch forks from main and merges only with main.
Set INTEGRITY_SEEDS to try more histories.
"""

import os
import random
from hashlib import sha256

import pytest

from evalharness.integrity.blobs import Fingerprint
from evalharness.integrity.record_text import record_text
from evalharness.integrity.records import Record, tag_name
from tests.integrity.support import cli, errors, queries

DAY = "2026-01-02"
NAMES = ("a", "b")
FILES = [
    *(f"{name}{end}" for name in NAMES for end in (".json", "/x.json", "/y.json")),
    "other.json",
]
SEEDS = range(int(os.environ.get("INTEGRITY_SEEDS", "5")))


def record(name):
    return f".evalharness/frozen/{name}.toml"


def covered(tree, name):
    return {
        path: value
        for path, value in tree.items()
        if path.startswith((f"{name}.", f"{name}/"))
    }


def differing(one, other):
    return {path for path in {*one, *other} if one.get(path) != other.get(path)}


def broken_paths(tree, base, fork):
    """The model."""
    found = set()
    for name in NAMES:
        ours, theirs = tree.get(record(name)), base.get(record(name))
        retired_on_base = f"retired {name}" in base
        if theirs and not retired_on_base:
            wrong = differing(covered(tree, name), theirs)
            if ours != theirs and ours != fork.get(record(name)):
                found |= {record(name), *wrong}
                continue
            found |= wrong & differing(tree, fork)
        if ours and not retired_on_base and (theirs or f"retired {name}" not in tree):
            found |= differing(covered(tree, name), ours)
    return found


class World:
    """Does each step to a real repository and to the dicts."""

    def __init__(self, repo, rng):
        self.repo, self.rng, self.branch = repo, rng, "main"
        self.tree, self.trees, self.forks = {}, {}, {}
        for path in FILES:
            if "/y" not in path:  # so that a later edit adds it to a frozen folder
                self.put(path, 0)
        self.commit()
        self.repo.git(
            "branch", "one"
        )  # older than any freeze; `two` forks when it is first visited
        self.trees["one"] = self.forks["one"] = self.trees["main"]

    def put(self, path, value):
        if value is None:
            del self.tree[path]
            (self.repo.path / path).unlink()
        else:
            self.tree[path] = value
            self.repo.write(path, queries(f"v{value}"))

    def commit(self):
        self.repo.commit(f"Step {self.rng.random()}")
        self.trees[self.branch] = dict(self.tree)

    def edit(self):
        self.put(self.rng.choice(FILES), self.rng.randrange(3))

    def delete(self):
        if paths := [path for path in self.tree if not path.startswith("retired")]:
            self.put(self.rng.choice(paths), None)

    def rename(self):
        old, new = self.rng.sample(FILES, 2)
        if old in self.tree:
            self.put(new, self.tree[old])
            self.put(old, None)

    def restore(self):
        for name in NAMES:
            if recorded := self.tree.get(record(name)):
                for path in sorted(differing(covered(self.tree, name), recorded)):
                    self.put(path, recorded.get(path))

    def freeze(self):
        name = self.rng.choice(NAMES)
        files = covered(self.tree, name)
        taken = (
            record(name) in self.tree
            or record(name) in self.trees["main"]
            or self.is_ever_retired(name)
        )
        if f"{name}.json" in files and len(files) > 1 and not taken:
            self.commit()
            cli(self.repo, "freeze", f"{name}.json", "--with", name)
            self.tree[record(name)] = files

    def forge(self):
        """Write a record that is sound in itself, by hand, over whatever is there."""
        name = self.rng.choice(NAMES)
        files = covered(self.tree, name)
        if f"{name}.json" in files and not self.is_ever_retired(name):
            hashes = {
                path: Fingerprint(
                    "100644", sha256((self.repo.path / path).read_bytes()).hexdigest()
                )
                for path in files
            }
            forged = Record(
                name, tag_name(name, hashes), DAY, f"{name}.json", hashes, (name,)
            )
            self.repo.write(record(name), record_text(forged))
            self.tree[record(name)] = files

    def is_ever_retired(self, name):
        return any(
            f"retired {name}" in tree for tree in (self.tree, *self.trees.values())
        )

    def retire(self):
        name = self.rng.choice(NAMES)
        versions = [
            tree[record(name)]
            for tree in (self.tree, *self.trees.values())
            if record(name) in tree
        ]
        if record(name) in self.tree and all(each == versions[0] for each in versions):
            cli(self.repo, "retire", name, "--reason", "Done")
            self.tree[f"retired {name}"] = True

    def switch(self, branch=None):
        self.commit()
        self.branch = branch or self.rng.choice(["main", "one", "two", "one", "two"])
        if self.branch not in self.trees:
            self.repo.git("branch", self.branch, "main")
            self.trees[self.branch] = self.forks[self.branch] = self.trees["main"]
        self.repo.git("switch", "-q", self.branch)
        self.tree = dict(self.trees[self.branch])

    def join(self, other, fork, *options):
        """Merge file by file, carelessly: either side may win a conflict."""
        theirs = self.trees[other]
        self.repo.git("merge", "-q", "--no-commit", "-s", "ours", *options, other)
        for path in sorted(differing(theirs, fork) & differing(theirs, self.tree)):
            if self.tree.get(path) != fork.get(path) and self.rng.random() < 0.5:
                continue
            if path not in theirs:
                self.put(path, None)
                continue
            where = (
                f".evalharness/retired/{path[-1]}-*"
                if path.startswith("retired")
                else path
            )
            self.repo.git("checkout", other, "--", where)
            self.tree[path] = theirs[path]

    def merge_main(self):
        if self.branch != "main":
            self.commit()
            self.join("main", self.forks[self.branch], "--no-ff")
            self.forks[self.branch] = self.trees["main"]
            self.check()  # before the merge is committed
            self.commit()

    def land(self):
        if (branch := self.branch) != "main":
            self.switch("main")
            squash = self.rng.random() < 0.5
            self.join(branch, self.forks[branch], "--squash" if squash else "--no-ff")
            self.commit()
            if not squash:
                self.forks[branch] = self.trees[branch]

    def check(self):
        base = self.trees["main"]
        expected = broken_paths(self.tree, base, self.forks.get(self.branch, base))
        options = self.rng.choice([{}, {"staged": True}])
        if options:
            self.repo.git("add", "-A")
        assert {finding.path for finding in errors(self.repo, **options)} == expected


STEPS = {
    "edit": 4,
    "delete": 3,
    "rename": 1,
    "restore": 2,
    "freeze": 2,
    "forge": 1.5,
    "retire": 0.4,
    "commit": 1,
    "switch": 4,
    "merge_main": 1.5,
    "land": 1,
}


@pytest.mark.parametrize("seed", SEEDS)
def test_verify_agrees_with_the_model(repo, monkeypatch, seed):
    monkeypatch.setattr("evalharness.integrity.freeze.today", lambda: DAY)
    rng = random.Random(seed)
    world = World(repo, rng)
    world.freeze()
    world.switch()
    for step in rng.choices(list(STEPS), list(STEPS.values()), k=35):
        getattr(world, step)()
        world.check()
