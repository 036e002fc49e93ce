"""Charts, badges and pages, from runs that anyone may have written."""

import random
import xml.etree.ElementTree as ET

from markdown_it import MarkdownIt

from evalharness.history.stored import StoredCases
from evalharness.history.timelines import Timeline
from evalharness.report.figures import trend_sentence
from evalharness.report.history import views
from evalharness.report.history.keeping import branch_pages
from evalharness.report.history.pictures import chart
from evalharness.results import PastScore
from evalharness.system.git import Repo
from tests.history.support import stored

PIECES = [
    *(
        "<script>",
        "</svg>",
        "<img src=x>",
        "![a](b)",
        "[a](b)",
        "]",
        "&",
        '"',
        "`",
        "|",
    ),
    *("\n", "\n# a", "\x1b[2J", "\x00", "\n::error::", "\ufffe", "漢", "a", " ", "\\"),
]


def tags(markdown):
    html = MarkdownIt().enable("table").render(markdown)
    return [
        each.tag
        for each in ET.fromstring(f"<p>{html}</p>").iter()
        if each.tag != "code"
    ]


def everything(repo, text):
    cases = StoredCases(ids=[text], digests=["d"], endings=["pass"], scores={text: [1]})
    named = {"name": text, "subject": text, "project": text, "metric": text}
    failing = cases.model_copy(update={"endings": ["wrong"]})
    runs = [
        stored(number, **named, metrics={text: 1}, cases=its_cases)
        for number, its_cases in enumerate((cases, failing))
    ]
    shown = [views.HistoryView([Timeline.of(runs)], case, []) for case in (None, text)]
    return branch_pages(Repo(repo.path), runs), shown


def test_stored_text_stays_text(folder):
    chance = random.Random(2)
    plain_pages, plain_views = everything(folder, "a")
    for _ in range(40):
        text = "a" + "".join(chance.choices(PIECES, k=4))
        pages, shown = everything(folder, text)
        assert tags(pages.pop("README.md")) == tags(plain_pages["README.md"])
        del pages["vercel.json"]
        for page in pages.values():
            names = {each.tag.split("}")[1] for each in ET.fromstring(page).iter()}
            assert not names & {"script", "img"}
        for view, plain in zip(shown, plain_views, strict=True):
            assert tags(views.as_markdown(view)) == tags(views.as_markdown(plain))
            page = views.as_html(view)
            assert "<script" not in page
            assert "<img" not in page
            for bad in ("\x1b", "\x00", "\n::error"):
                assert bad not in page + views.as_text(view)


def test_every_value_lies_inside_the_chart_in_its_order():
    chance = random.Random(3)
    for _ in range(300):
        scale = chance.choice([0, 1e-300, 1e-9, 1, 1, 7, 2500, -40, 1e15])
        spread = chance.choice([0, 1e-12, 0.01, 1])
        values = [scale * (1 - spread * chance.random()) for _ in range(4)]
        metric = chance.choice(["top1", "tokens"])
        runs = [
            stored(number, metric=metric, metrics={metric: value})
            for number, value in enumerate(values)
        ]
        drawn = ET.fromstring(chart(Timeline.of(runs).points, metric))
        heights = [float(dot.get("cy")) for dot in drawn.findall(".//*[@class='dot']")]
        rules = [float(each.get("y1")) for each in drawn.findall(".//*[@class='rule']")]
        assert 2 <= len(rules) <= 7
        assert min(rules) <= min(heights) <= max(heights) <= max(rules)
        by_value = [height for _, height in sorted(zip(values, heights, strict=True))]
        assert by_value == sorted(heights, reverse=True)


def test_a_trend_compares_only_since_the_last_revision():
    trend = [PastScore("a", 1), PastScore("b", 0.5, revised=True), PastScore("c", 0.75)]
    assert trend_sentence(trend, "pass_rate") == (
        "Trend of Pass rate over 3 recorded commits: `█┊▁▅` "
        "50% to 75% since the suite was revised (┊)."
    )
