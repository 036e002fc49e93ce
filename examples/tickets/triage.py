"""Routes a support ticket to a team."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt")


def classify(ticket: str) -> dict:
    prompt = PROMPT.read_text(encoding="utf-8")
    label, summary = ask_model(prompt, ticket)
    tokens = len(words(prompt)) + len(words(ticket)) + len(words(summary))
    return {"label": label, "summary": summary, "usage": {"total_tokens": tokens}}


def ask_model(prompt: str, ticket: str) -> tuple[str, str]:
    """Stands in for a model, so that the example needs no key.

    It picks the team whose line of the prompt shares most words with the ticket.
    """
    teams = dict(re.findall(r"(?m)^(\w+): (.*)", prompt))
    said = set(words(ticket))
    label = max(teams, key=lambda team: len(said.intersection(words(teams[team]))))
    first_sentence = re.split(r"[.?!]", ticket)[0]
    return label, first_sentence


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
