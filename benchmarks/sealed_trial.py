"""Sealed cases on the Cranfield collection: 1,400 abstracts, and 225 judged queries.

Each trial seals a random half, and compares two changes of a TF-IDF searcher: word
weights that are fitted to the open half, and a move to BM25. DATA is a clone of
github.com/oussbenk/cranfield-trec-dataset.
"""

import argparse
import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import cranfield_searcher as searcher

BASE = {"ranking": "tf-idf", "weights": {}}
CONFIG = """\
[suites.cranfield]
file = "queries.json"
corpus = "corpus"
searcher = { python = "cranfield_searcher:search" }
gate = { metric = "ndcg10" }
"""
COMMON = 200  # documents. The weight of a word that more have is left alone


def write_project(data: Path, project: Path) -> None:
    abstracts = (data / "cran.all.1400.xml").read_text()
    texts = re.findall(r"(?s)<docno>(\d+).*?<text>(.*?)</text>", abstracts)
    relevant = defaultdict(list)
    for line in (data / "cranqrel.trec.txt").read_text().splitlines():
        query, _, document, grade = line.split()
        if grade != "0":
            relevant[int(query)].append(document)
    titles = re.findall(r"(?s)<title>(.*?)<", (data / "cran.qry.xml").read_text())
    queries = [
        {"id": number, "query": " ".join(text.split()), "expectedIds": relevant[number]}
        for number, text in enumerate(titles, 1)  # the judgments count by position
    ]
    (project / "corpus").mkdir(parents=True)
    (project / "corpus/documents.json").write_text(json.dumps(dict(texts)))
    (project / "queries.json").write_text(json.dumps({"queries": queries}))
    (project / "settings.json").write_text(json.dumps(BASE))
    (project / "evalharness.toml").write_text(CONFIG)
    (project / ".gitignore").write_text("__pycache__/\n")
    shutil.copy(searcher.__file__, project)


def ndcg(queries: list[dict], corpus: str, settings: dict) -> float:
    total = 0.0
    for query in queries:
        right = query["expectedIds"]
        ranking = enumerate(searcher.rank(query["query"], corpus, settings), 2)
        gain = sum(1 / math.log2(place) for place, name in ranking if name in right)
        best = sum(1 / math.log2(place + 2) for place in range(min(10, len(right))))
        total += gain / best
    return total / len(queries)


def tuned_to(queries: list[dict], corpus: str) -> dict:
    """Gives each word in turn the weight that scores best."""
    by_word = defaultdict(list)
    for query in queries:
        for word in set(searcher.words(query["query"])):
            if len(searcher.index(corpus, BASE["ranking"])[word]) < COMMON:
                by_word[word].append(query)
    weights: dict[str, float] = {}
    for word, its_queries in sorted(by_word.items()):
        tried = {
            weight: ndcg(
                its_queries, corpus, BASE | {"weights": weights | {word: weight}}
            )
            for weight in (1, 0.3, 3)
        }
        weights[word] = max(tried, key=tried.__getitem__)
    return BASE | {"weights": weights}


def trial(data: Path, folder: Path) -> None:
    project, env = folder / "project", dict(os.environ)
    corpus = str(project / "corpus")

    def call(*words: str, check: bool = True) -> subprocess.CompletedProcess:
        return subprocess.run(
            words, cwd=project, env=env, check=check, stdout=subprocess.PIPE
        )

    def queries() -> list[dict]:
        return json.loads((project / "queries.json").read_text())["queries"]

    write_project(data, project)
    everything = queries()
    evalharness = (sys.executable, "-m", "evalharness")
    call("git", "init", "-qb", "main")
    call(*evalharness, "seal", "--new-key", str(folder / "key"))
    env["EVALHARNESS_SEAL_KEY"] = (folder / "key").read_text()
    call(*evalharness, "seal", "cranfield", "--share", "0.5")
    call("git", "add", ".")
    call(*evalharness, "freeze", "cranfield")
    call("git", "-c", "user.name=t", "-c", "user.email=t@invalid", "commit", "-m", "t")

    opened = queries()
    halves = opened, [query for query in everything if query not in opened]
    changes = {"Tuned": tuned_to(opened, corpus), "BM25": BASE | {"ranking": "bm25"}}
    for name, settings in changes.items():
        (project / "settings.json").write_text(json.dumps(settings))
        done = call(*evalharness, "compare", "--format", "json", check=False)
        sealed = json.loads(done.stdout)["suites"][0]["sealed"]
        cells = [
            f"{ndcg(half, corpus, BASE):.3f} to {ndcg(half, corpus, settings):.3f}"
            for half in halves
        ]
        cells += [sealed["change"], "yes" if "overfit" in sealed else "no"]
        print(f"| {name} | {' | '.join(cells)} | {done.returncode} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--trials", type=int, default=5)
    args = parser.parse_args()
    print("| Change | nDCG@10, open | Sealed | Word | `overfit` | Exit code |")
    print("|---|--:|--:|---|---|--:|")
    for _ in range(args.trials):
        with tempfile.TemporaryDirectory() as folder:
            trial(args.data, Path(folder))


if __name__ == "__main__":
    main()
