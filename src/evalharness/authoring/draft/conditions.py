"""Finds the argument that causes a documented error, as in "if `size` is negative"."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from evalharness.authoring.draft.inputs import has_strict_format

_NO_VALUE = object()  # None is a value that we may pass

# Quotes, *emphasis* and Sphinx roles such as `:attr:`.
_MARKUP = re.compile(r"[`'\"]|\*(?=\w)|(?<=\w)\*|:\w+:")
_ZERO = re.compile(r"\bzero\b")
# With any of these, one argument alone may not bring the error about.
_QUALIFIER = re.compile(r"\b(and|but|unless|while|except|both|all|only|neither)\b")

# The parts of a clause such as "if the given items list is empty".
_BEFORE_NAME = r"(?:^|\b(?:if|when|or|where) )(?:the )?(?:given )?"
_AFTER_NAME = r"(?: (?:list|string|argument))? (?:is |are )?"
# What a description may call the only parameter.
_GENERIC_NAME = (
    r"(?:the|an?) (?:given )?(?:input|value|argument|list|string|sequence|number|text)"
    r"|input|it"
)
# Splits "negative or zero", but not "less than or equal to 0".
_OR = re.compile(r",? or (?!equal)(?:is )?")

# Conditions, each as it follows "is".
_NONE = re.compile(r"none\b")
_EMPTY = re.compile(r"(an )?(empty|blank)\b")
_MALFORMED = re.compile(
    r"invalid\b|malformed|not (an? )?(valid|well.formed|parse?able)\b"
    r"|can ?not be parsed"
)
_UNSUPPORTED = re.compile(r"unknown|unsupported|not (one of|supported|recogni)")
_NOT_TEXT_OR_COLLECTION = re.compile(r"not an? (str|string|list|dict)\b")
_NOT_A_NUMBER = re.compile(r"not (an? )?(int|integer|number|numeric|float)\b")
_NEGATIVE = re.compile(r"(a )?negative\b")
_NOT_POSITIVE = re.compile(r"(not (a )?|non-?)positive\b")

# A number that is the whole of a limit: not the start of "5%", "1,000", "2 * n" or
# "2 times the size".
_LIMIT = r"(?P<limit>-?\d+(?:\.\d+)?)(?![\w.]*[\w%]|,\d| ?[*/+-]| (?!or\b)\w)"
# "not between 1 and 12", "outside the range [0, 1]"
_OUT_OF_RANGE = re.compile(
    r"(?:not between|outside(?: of)?(?: the range)?) "
    rf"\[?-?[\d.]+(?: and |, ?| to ){_LIMIT}"
)
# What to add to the limit to meet each comparison.
_OFFSETS = {
    "less than or equal to|<=|not greater than|not above": 0,
    "greater than or equal to|>=|not less than": 0,
    "less than|smaller than|below|<": -1,
    "greater than|more than|larger than|above|exceeds?|>": 1,
    "equal to|==|": 0,  # the empty choice is for "if n is 0"
}


def triggers(
    description: str, typical_arguments: Mapping[str, Any]
) -> Iterator[tuple[str, Any]]:
    """Parameters' names, each with a value that should cause the error."""
    text = _normalize(description)
    without_ranges = _OUT_OF_RANGE.sub("", text)  # their "and" qualifies nothing
    if _QUALIFIER.search(without_ranges):
        return
    is_only_parameter = len(typical_arguments) == 1
    for name, typical in typical_arguments.items():
        for predicate in _said_about(name, text, is_only_parameter):
            for condition in _OR.split(predicate):
                value = _value_meeting(condition, name, typical)
                if value is _NO_VALUE:
                    break  # what follows may be about something else
                yield name, value


def _normalize(description: str) -> str:
    plain = _MARKUP.sub("", description).lower()
    one_line = " ".join(plain.split())
    return _ZERO.sub("0", one_line).replace("isnt", "is not")


def _said_about(name: str, text: str, is_only_parameter: bool) -> list[str]:
    """The rest of the text, after each clause that opens with the parameter."""
    names = re.escape(name.lower()).replace("_", "[_ ]")
    if is_only_parameter:
        names += f"|{_GENERIC_NAME}"
    # The rest is only looked ahead at, so that later clauses in it are found too.
    return re.findall(rf"{_BEFORE_NAME}(?:{names}){_AFTER_NAME}(?=(.*))", text)


def _value_meeting(condition: str, name: str, typical: Any) -> Any:
    if _NONE.match(condition):
        return None
    if isinstance(typical, str | list | dict) and _EMPTY.match(condition):
        return type(typical)()
    if isinstance(typical, str) and _MALFORMED.match(condition):
        if has_strict_format(name):
            return f"not a valid {name.replace('_', ' ')}!"
        return _NO_VALUE
    if isinstance(typical, str) and _UNSUPPORTED.match(condition):
        return f"no-such-{name.replace('_', '-')}"
    if _NOT_TEXT_OR_COLLECTION.match(condition):
        return 42
    if _NOT_A_NUMBER.match(condition):
        return "many"
    if type(typical) in (int, float):  # not a bool
        return _number_meeting(condition)
    return _NO_VALUE


def _number_meeting(condition: str) -> Any:
    if _NEGATIVE.match(condition):
        return -1
    if _NOT_POSITIVE.match(condition):
        return 0
    if match := _OUT_OF_RANGE.match(condition):
        return _parse_number(match["limit"]) + 1
    for comparison, offset in _OFFSETS.items():
        if match := re.match(rf"(?:{comparison}) ?{_LIMIT}", condition):
            return _parse_number(match["limit"]) + offset
    return _NO_VALUE


def _parse_number(text: str) -> int | float:
    if "." in text:
        return float(text)
    return int(text)
