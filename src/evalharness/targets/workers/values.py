"""Values as workers send them: JSON, with a tag on what JSON cannot say."""

import json
from dataclasses import dataclass
from typing import Any

from evalharness.findings import shorten


@dataclass(frozen=True, slots=True, repr=False)
class Opaque:
    """A value of no JSON type, such as NaN or a function. It equals its own text."""

    text: str

    def __repr__(self) -> str:
        return self.text


class Unordered(list[Any]):
    """A set."""


class Hidden(dict[str, Any]):
    """An object that shows none of its data."""


class Decimal(float):
    """A number that also equals its digits, so that a suite can insist on `"1.10"`."""

    text: str


UNDEFINED = Opaque("undefined")
TOO_LARGE = Opaque("<too large>")

_SAY_IT_ALL = {"undefined", "NaN", "Infinity", "-Infinity", "<cycle>"}


def _untag(form: dict[str, Any]) -> Any:
    match form.get("$"):
        case None:
            return form
        case "object":
            return dict(form["v"])
        case "hidden":
            return Hidden()
        case "set":
            return Unordered(sorted(form["v"], key=sort_key))
        case "integer":
            return int(form["v"])
        case "decimal":
            number = Decimal(form["v"])
            number.text = form["v"]
            return number
        case "undefined":
            return UNDEFINED
        case "large":
            return TOO_LARGE
        case _:
            return Opaque(form["v"])


def sort_key(item: Any) -> tuple[int, Any]:
    """An order for values of any mix of types."""
    if isinstance(item, int | float):
        return 0, item
    return (1, item) if isinstance(item, str) else (2, to_json(item))


def _untagged(value: Opaque) -> str | None:
    return None if value is UNDEFINED else value.text


_decode_plain = json.JSONDecoder().raw_decode
_decode_tagged = json.JSONDecoder(object_hook=_untag).raw_decode
to_json = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, default=_untagged
).encode


def decode(line: str) -> Any:
    return (_decode_tagged if '"$"' in line else _decode_plain)(line)[0]


def plain(value: Any) -> Any:
    """The value in JSON's own types."""
    return json.loads(to_json(value))


def is_partial(value: Any) -> bool:
    """Whether a value that differs from this one could have the same form."""
    if isinstance(value, Opaque):
        return value.text not in _SAY_IT_ALL
    if isinstance(value, dict):
        return isinstance(value, Hidden) or any(map(is_partial, value.values()))
    return isinstance(value, list) and any(map(is_partial, value))


def render(value: Any) -> str:
    """The whole value on one line."""
    if isinstance(value, Opaque):
        return " ".join(value.text.split())
    return repr(value) if type(value) is int else to_json(value)


def preview(value: Any) -> str:
    return shorten(render(value))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
