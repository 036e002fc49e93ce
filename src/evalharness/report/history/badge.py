"""A suite's latest score, as a badge for a README."""

from evalharness.history.timelines import Timeline
from evalharness.report.history import svg, words

_HEIGHT = 20
_FONT_SIZE = 11
_PADDING = 7
# White text is readable on each, and each stands out from a light page and a dark one.
# None is red or green: we cannot know which score is a good one.
_NAME_COLOUR = "#57606a"
_SCORE_COLOUR = "#1f66d0"
_DOUBTFUL_COLOUR = "#946300"


def badge(timeline: Timeline) -> str:
    point, run = timeline.points[-1], timeline.latest
    metric = timeline.metric
    name = f"{svg.label(run.name, 40)} · {svg.label(words.metric_label(metric), 30)}"
    score, colour = words.score(run, metric), _SCORE_COLOUR
    if point.unmeasured:
        score += f" · {point.unmeasured:,} unmeasured"
        colour = _DOUBTFUL_COLOUR

    split = _width(name)
    width = split + _width(score)
    parts = [
        svg.element("rect", width=width, height=_HEIGHT, rx=3, fill=colour),
        svg.element("rect", width=split, height=_HEIGHT, rx=3, fill=_NAME_COLOUR),
        # It squares the corners at which the two halves meet.
        svg.element("rect", x=split - 3, width=3, height=_HEIGHT, fill=_NAME_COLOUR),
        _text(name, 0),
        _text(score, split),
    ]
    return svg.image(width, _HEIGHT, f"{name}: {score}", parts)


def _width(text: str) -> int:
    return round(svg.width_in_ems(text) * _FONT_SIZE) + 2 * _PADDING


def _text(text: str, left: int) -> str:
    return svg.text(
        text,
        x=left + _PADDING,
        y=14,
        fill="#fff",
        font_size=_FONT_SIZE,
        # Whatever the font, the text then fits its box.
        textLength=_width(text) - 2 * _PADDING,
        lengthAdjust="spacingAndGlyphs",
    )
