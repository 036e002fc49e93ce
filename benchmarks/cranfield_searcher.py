"""The code under test of sealed_trial.py. It ranks as settings.json says."""

import json
import math
import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path


def words(text):
    return re.findall("[a-z]+", text.lower())


@cache
def index(corpus, ranking):
    """For each word, what it adds to the score of each document that has it."""
    texts = json.loads(Path(corpus, "documents.json").read_text())
    counts = {name: Counter(words(text)) for name, text in texts.items()}
    usual_length = sum(each.total() for each in counts.values()) / len(counts)
    spread = Counter(word for each in counts.values() for word in each)
    scores = defaultdict(dict)
    for name, its_counts in counts.items():
        damping = 1.2 * (0.25 + 0.75 * its_counts.total() / usual_length)
        for word, uses in its_counts.items():
            weight = uses / (uses + damping) if ranking == "bm25" else uses
            scores[word][name] = weight * math.log(len(counts) / spread[word])
    return scores


def rank(query, corpus, settings, limit=10):
    scores = index(corpus, settings["ranking"])
    totals = Counter()
    for word in words(query):
        weight = settings["weights"].get(word, 1)
        for name, score in scores[word].items():
            totals[name] += weight * score
    return [name for name, _ in totals.most_common(limit)]


def search(query, corpus, limit):
    return rank(query, corpus, json.loads(Path("settings.json").read_text()), limit)
