"""Reads when a documented error is raised, such as "if `size` is negative", as an argument to pass."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from evalharness.authoring.draft.inputs import has_a_form

# With any of these, one argument alone may not bring the error about.
_QUALIFIED = re.compile(r"\b(and|but|unless|while|except|both|all|only|neither)\b")
_NUMBER = r"(-?\d+(?:\.\d+)?)(?![\w.]*[\w%]|,\d| ?[*/+-]| (?!or\b)\w)"
_RANGE = re.compile(
    rf"(?:not between|outside(?: of)?(?: the range)?) \[?(-?[\d.]+)(?: and |, ?| to ){_NUMBER}"
)
_BOUNDS = {
    "less than or equal to|<=|not greater than|not above": 0,
    "greater than or equal to|>=|not less than": 0,
    "less than|smaller than|below|<": -1,
    "greater than|more than|larger than|above|exceeds?|>": 1,
    "equal to|==|": 0,
}
_MALFORMED = r"invalid\b|malformed|not (an? )?(valid|well.formed|parse?able)\b|can ?not be parsed"
_ANY_PARAMETER = r"(?:the|an?) (?:given )?(?:input|value|argument|list|string|sequence|number|text)|input|it"


def triggers(
    description: str, arguments: Mapping[str, Any]
) -> Iterator[tuple[str, Any]]:
    """Parameters, each with a value that meets the condition. `arguments` holds a typical value for each."""
    text = " ".join(
        re.sub(r"[`'\"]|\*(?=\w)|(?<=\w)\*|:\w+:", "", description).lower().split()
    )
    text = re.sub(r"\bzero\b", "0", text).replace("isnt", "is not")
    if _QUALIFIED.search(_RANGE.sub("", text)):
        return
    for name, usual in arguments.items():
        names = "|".join(
            [
                re.escape(name.lower()).replace("_", "[_ ]"),
                *[_ANY_PARAMETER] * (len(arguments) == 1),
            ]
        )
        start = rf"(?:^|\b(?:if|when|or|where) )(?:the )?(?:given )?(?:{names})(?: (?:list|string|argument))?"
        for clause in re.finditer(rf"{start} (?:is |are )?(?=(.*))", text):
            for part in re.split(r",? or (?!equal)(?:is )?", clause[1]):
                values = _meeting(part, name, usual)
                if not values:
                    break
                yield name, values[0]


def _meeting(condition: str, name: str, usual: Any) -> list[Any]:
    """A value that meets the condition, or none."""
    if re.match(r"none\b", condition):
        return [None]
    if isinstance(usual, str | list | dict) and re.match(
        r"(an )?(empty|blank)\b", condition
    ):
        return [type(usual)()]
    if isinstance(usual, str) and re.match(_MALFORMED, condition):
        return [f"not a valid {name.replace('_', ' ')}!"] if has_a_form(name) else []
    if isinstance(usual, str) and re.match(
        r"unknown|unsupported|not (one of|supported|recogni)", condition
    ):
        return [f"no-such-{name.replace('_', '-')}"]
    if re.match(r"not an? (str|string|list|dict)\b", condition):
        return [42]
    if re.match(r"not (an? )?(int|integer|number|numeric|float)\b", condition):
        return ["many"]
    return _number_meeting(condition) if type(usual) in (int, float) else []


def _number_meeting(condition: str) -> list[int | float]:
    if re.match(r"(a )?negative\b", condition):
        return [-1]
    if re.match(r"(not (a )?|non-?)positive\b", condition):
        return [0]
    if outside := _RANGE.match(condition):
        return [_number(outside[2]) + 1]
    for words, step in _BOUNDS.items():
        if bound := re.match(rf"(?:{words}) ?{_NUMBER}", condition):
            return [_number(bound[1]) + step]
    return []


def _number(text: str) -> int | float:
    return float(text) if "." in text else int(text)
