"""Random histories, checked by `verify` and by a model without git, hashes or records.

A tree is a dict. A suite `a` is the file `a.json`, and freezing it also freezes the
folder `a/`. In the model a record is just the part of the tree that it froze. Every
branch forks from main and merges only with main.
The second half does the same for revisions.
Set INTEGRITY_SEEDS to try more histories.
"""

import json
import os
import random
from copy import deepcopy
from hashlib import sha256
from typing import NamedTuple

import pytest

from evalharness.integrity.records import Record, tag_name
from evalharness.integrity.snapshots import Fingerprint
from evalharness.integrity.writing import hash_named_file, record_text
from tests.in_process import cli
from tests.integrity.support import errors, queries
from tests.support import query

DAY = "2026-01-02"
NAMES = ("a", "b")
FILES = [
    *(f"{name}{end}" for name in NAMES for end in (".json", "/x.json", "/y.json")),
    "other.json",
]
SEEDS = range(int(os.environ.get("INTEGRITY_SEEDS", "2")))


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
        self.checked = []
        self.begin()
        self.commit()
        self.repo.git(
            "branch", "one"
        )  # older than any freeze; `two` forks when it is first visited
        self.trees["one"] = self.forks["one"] = self.trees["main"]

    def begin(self):
        for path in FILES:
            if "/y" not in path:  # so that a later edit adds it to a frozen folder
                self.put(path, 0)

    def broken_paths(self, base, fork):
        return broken_paths(self.tree, base, fork)

    def put(self, path, value):
        if value is None:
            del self.tree[path]
            (self.repo.path / path).unlink()
        else:
            self.tree[path] = value
            self.repo.write(path, queries(f"v{value}"))

    def commit(self):
        self.repo.git("add", "-A")
        self.repo.git(
            "commit", "-q", "--allow-empty", "-m", f"Step {self.rng.random()}"
        )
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

    def join(self, other, fork, *options, ours_win=None):
        """Merge file by file, carelessly: either side may win a conflict."""
        theirs = self.trees[other]
        self.repo.git("merge", "-q", "--no-commit", "-s", "ours", *options, other)
        for path in sorted(differing(theirs, fork) & differing(theirs, self.tree)):
            if self.tree.get(path) != fork.get(path) and self.chance(ours_win):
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

    def chance(self, decided):
        return self.rng.random() < 0.5 if decided is None else decided

    def merge_main(self):
        if self.branch != "main":
            self.commit()
            self.join("main", self.forks[self.branch], "--no-ff")
            self.forks[self.branch] = self.trees["main"]
            self.check()  # before the merge is committed
            self.commit()
            self.checked.clear()  # the files are the same, but git's history is not

    def land(self, squash=None):
        if (branch := self.branch) != "main":
            self.switch("main")
            squash = self.chance(squash)
            self.join(branch, self.forks[branch], "--squash" if squash else "--no-ff")
            self.commit()
            if not squash:
                self.forks[branch] = self.trees[branch]

    def check(self):
        base = self.trees["main"]
        expected = self.broken_paths(base, self.forks.get(self.branch, base))
        options = self.rng.choice([{}, {"staged": True}])
        situation = deepcopy((self.branch, self.tree, self.trees, self.forks, options))
        if situation in self.checked:  # many steps turn out to change nothing
            return expected
        self.checked.append(situation)
        if options:
            self.repo.git("add", "-A")
        assert {finding.path for finding in errors(self.repo, **options)} == expected
        return expected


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


# Revisions. There is one suite, which is a set of (id, label), and is frozen at once.

SUITE, RECORD, CONFIG = "a.json", record("a"), "evalharness.toml"


class Version(NamedTuple):
    number: int
    cases: frozenset


class Link(NamedTuple):
    old: Version
    new: Version


def links(tree):
    return {path: value for path, value in tree.items() if isinstance(value, Link)}


def past(tree):
    versions = {tree[RECORD]}
    for link in sorted(links(tree).values(), key=lambda link: -link.new.number):
        if link.new in versions:
            versions.add(link.old)
    return versions


def follows(tree, version):
    return version != tree[RECORD] and version in past(tree)


def allows(policy, old, new):
    return policy == "any" or (policy == "add" and old.cases <= new.cases)


def broken_by_revisions(tree, base, fork):
    """The model."""
    ours, theirs, forked = tree[RECORD], base[RECORD], fork[RECORD]
    found = set()
    is_sound = tree[SUITE] == ours.cases
    if ours == theirs:
        pass
    elif ours == forked:  # only older
        is_sound &= tree[SUITE] in (fork[SUITE], theirs.cases)
    elif follows(tree, theirs):
        is_sound &= allows(base[CONFIG], theirs, ours)
    elif follows(tree, forked) and follows(base, forked):  # squashed, or in parallel
        is_sound &= ours in past(base) or allows(base[CONFIG], forked, ours)
    else:
        found.add(RECORD)
        is_sound = tree[SUITE] == theirs.cases
    if not is_sound:
        found.add(SUITE)

    merged = {path for path, link in links(base).items() if link.new in past(base)}
    found |= (merged - tree.keys()) & fork.keys()
    reached = past(base)
    for path, link in sorted(links(tree).items(), key=lambda each: each[1].new.number):
        if link.old in reached and link.new in past(tree):
            reached.add(link.new)
        elif path not in base and path not in fork:
            found.add(path)
    return found


class RevisingWorld(World):
    def begin(self):
        self.next_id = 1
        self.put(CONFIG, "add")
        self.put(SUITE, frozenset({(0, "first")}))
        self.commit()
        cli(self.repo, "freeze", SUITE)
        self.tree[RECORD] = Version(1, self.tree[SUITE])

    def broken_paths(self, base, fork):
        return broken_by_revisions(self.tree, base, fork)

    def put(self, path, value):
        if value is None:
            return super().put(path, None)
        self.tree[path] = value
        if path == CONFIG:
            return self.repo.write(path, f'revise = "{value}"\n')
        return self.repo.write(path, suite_text(value))

    def grow(self):
        self.put(SUITE, self.tree[SUITE] | {(self.next_id, "new")})
        self.next_id += 1

    def relabel(self):
        case = self.rng.choice(sorted(self.tree[SUITE]))
        label = self.rng.choice(["first", "new", "easy"])
        self.put(SUITE, self.tree[SUITE] - {case} | {(case[0], label)})

    def shrink(self):
        if len(self.tree[SUITE]) > 1:
            self.put(SUITE, self.tree[SUITE] - {max(self.tree[SUITE])})

    def restore(self):
        self.put(SUITE, self.tree[RECORD].cases)

    def set_policy(self):
        self.put(CONFIG, self.rng.choice(["never", "add", "any"]))

    def drop_link(self):
        if paths := sorted(links(self.tree)):
            self.put(self.rng.choice(paths), None)

    def forge(self):
        """Sound files, written by hand, whatever the base allows."""
        old = self.rng.choice([self.tree[RECORD], self.trees["main"][RECORD]])
        new = Version(old.number + 1, self.tree[SUITE])
        self.repo.write(RECORD, record_text(record_of(new)))
        self.tree[RECORD] = new
        if self.rng.random() < 0.8:
            path, text = link_file(Link(old, new))
            self.repo.write(path, text)
            self.tree[path] = Link(old, new)
        self.commit()  # so that git holds every version that a record names

    def revise(self, base_ref="main"):
        """The real command, whose answer the model must foresee too."""
        base = self.trees[self.branch if base_ref == "HEAD" else "main"]
        old = base[RECORD]
        new = Version(old.number + 1, self.tree[SUITE])
        unmerged = links(self.tree).keys() - base.keys()
        needed = {path for path, link in links(base).items() if link.new in past(base)}
        if needed - self.tree.keys():
            code = 2
        elif new.cases == old.cases:
            code = 0 if unmerged or self.tree[RECORD] != old else 2
        else:
            code = 0 if allows(base[CONFIG], old, new) else 3

        self.repo.git("add", "-A")
        cli(self.repo, "revise", "a", "--reason", "Why", "--base", base_ref, code=code)
        if code == 0:
            self.tree = {k: v for k, v in self.tree.items() if k not in unmerged}
            self.tree[RECORD] = old if new.cases == old.cases else new
        if code == 0 and new.cases != old.cases:
            self.tree[link_file(Link(old, new))[0]] = Link(old, new)

    def add_cases(self):
        self.catch_up()
        self.grow()
        self.revise()

    def extend_chain(self):
        """As each change to a release branch does."""
        self.commit()
        self.grow()
        self.revise("HEAD")

    def catch_up(self):
        """Merge main with care: keep the cases of both, and revise again."""
        if self.branch == "main":
            return
        self.commit()
        base = self.trees["main"]
        cases = self.tree[SUITE] | base[SUITE]
        is_up_to_date = base[RECORD] in past(self.tree)
        self.join("main", self.forks[self.branch], "--no-ff", ours_win=is_up_to_date)
        self.forks[self.branch] = base
        self.put(SUITE, cases)
        unmerged = links(self.tree).keys() - base.keys()
        if unmerged and not is_up_to_date:
            self.revise()
        self.check()
        self.commit()
        self.checked.clear()

    def land_with_care(self, squash=None):
        self.catch_up()
        self.land(squash)


def suite_text(cases):
    listed = [query(number, f"q{number}", label) for number, label in sorted(cases)]
    return json.dumps({"queries": listed}).encode()


def record_of(version):
    files = {
        SUITE: Fingerprint("100644", sha256(suite_text(version.cases)).hexdigest())
    }
    made = Record("a", tag_name("a", files), DAY, SUITE, files)
    return made._replace(version=version.number, revised_on=DAY)


def link_file(link):
    fields = {
        "name": "a",
        "version": link.new.number,
        "old_tag": record_of(link.old).tag,
        "tag": record_of(link.new).tag,
        "date": DAY,
        "reason": "Why",
    }
    return hash_named_file("revised", "a", fields)


HONEST_STEPS = {
    "add_cases": 3,
    "extend_chain": 2,
    "switch": 4,
    "catch_up": 1,
    "land_with_care": 2,
}
CARELESS_STEPS = {
    "extend_chain": 2,
    "switch": 4,
    "grow": 2,
    "relabel": 1,
    "shrink": 1,
    "restore": 1,
    "set_policy": 1,
    "drop_link": 1,
    "forge": 2,
    "revise": 2,
    "merge_main": 2,
    "land": 1,
}


@pytest.fixture
def _same_day(monkeypatch):
    for module in ("freeze", "revise"):
        monkeypatch.setattr(f"evalharness.integrity.{module}.today", lambda: DAY)


@pytest.mark.usefixtures("_same_day")
@pytest.mark.parametrize(
    ("seed", "is_honest"),
    [(seed, True) for seed in SEEDS[::3]] + [(seed, False) for seed in SEEDS[::2]],
)
def test_verify_agrees_with_the_model_of_revisions(repo, seed, is_honest):
    steps = HONEST_STEPS if is_honest else CARELESS_STEPS
    rng = random.Random(seed)
    world = RevisingWorld(repo, rng)
    world.switch("one")
    for step in rng.choices(list(steps), list(steps.values()), k=25):
        getattr(world, step)()
        broken = world.check()
        assert not (is_honest and broken)


@pytest.mark.usefixtures("_same_day")
@pytest.mark.parametrize("squash", [True, False])
def test_parallel_revisions_and_a_chain_land_with_no_alarm(repo, squash):
    world = RevisingWorld(repo, random.Random(0))
    history = [
        *(("switch", "one"), ("add_cases",), ("extend_chain",), ("extend_chain",)),
        *(("switch", "two"), ("add_cases",)),
        *(("switch", "one"), ("land_with_care", squash)),
        *(("switch", "two"), ("land_with_care", squash)),
        ("switch", "one"),
    ]
    for step, *arguments in history:
        getattr(world, step)(*arguments)
        assert world.check() == set()
    landed = world.trees["main"][RECORD]
    assert (landed.number, len(landed.cases)) == (5, 5)


@pytest.mark.usefixtures("_same_day")
def test_a_forbidden_step_in_a_chain_is_not_missed(repo):
    world = RevisingWorld(repo, random.Random(0))
    world.switch("one")
    world.put(CONFIG, "any")  # only on the branch
    world.put(SUITE, frozenset({(0, "easy")}))
    world.extend_chain()
    world.extend_chain()
    assert world.check() == {SUITE}

    world.switch("two")
    world.add_cases()
    world.land_with_care(squash=True)
    world.switch("one")
    assert world.check() == {SUITE}  # now that it is a parallel revision too
