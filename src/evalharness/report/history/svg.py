"""What the charts and the badges share."""

import unicodedata
from html import escape

from evalharness.findings import shorten
from evalharness.report.plain import without_controls

FONT = "-apple-system,Segoe UI,Helvetica,Arial,sans-serif"


def label(text: str, limit: int) -> str:
    """A user's text, on one line and cut to length. It is not yet escaped."""
    return without_controls(shorten(" ".join(text.split()), limit))


def element(name: str, content: str = "", **attributes: object) -> str:
    """`content` is markup. In a name, `class_` is `class` and `a_b` is `a-b`."""
    pairs = []
    for key, value in attributes.items():
        shown = f"{round(value, 1):g}" if isinstance(value, float) else str(value)
        pairs.append(f' {key.rstrip("_").replace("_", "-")}="{escape(shown)}"')
    return f"<{name}{''.join(pairs)}>{content}</{name}>"


def text(content: str, **attributes: object) -> str:
    return element("text", escape(content), **attributes)


def title(content: str) -> str:
    """What a screen reader says, and what a pointer reveals."""
    return element("title", escape(content))


def image(width: int, height: int, description: str, parts: list[str]) -> str:
    content = "\n".join(["", title(description), *parts, ""])
    picture = element(
        "svg",
        content,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        role="img",
        font_family=FONT,
    )
    return picture + "\n"


def width_in_ems(content: str) -> float:
    """An estimate, since the reader's font is not known."""
    width = 0.0
    for character in content:
        if unicodedata.east_asian_width(character) in "WF":
            width += 1
        elif character in " .,:;|!'()ijlft·":
            width += 0.32
        elif character.isupper() or character in "mw%@":
            width += 0.76
        else:
            width += 0.56
    return width
