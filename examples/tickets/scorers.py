"""A scorer gets the answer, what the row expects, and the input."""

import re


def overlap(output, expected, _input):
    """The share of the expected summary's words that the summary has."""
    wanted = set(re.findall(r"\w+", expected.lower()))
    missing = wanted.difference(re.findall(r"\w+", output["summary"].lower()))
    score = 1 - len(missing) / len(wanted)
    return {"score": score, "reason": f"missing words: {sorted(missing)}"}
