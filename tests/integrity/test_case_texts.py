"""A case's text is found however a data file escapes it."""

import csv
import io
import json

import pytest
import yaml

from evalharness.integrity.case_texts import TextSearch
from evalharness.suites.loading import parse_suite
from tests.support import query


def as_csv(rows):
    table = io.StringIO()
    csv.writer(table).writerows(row.values() for row in rows)
    return table.getvalue()


WRITERS = {
    "json": json.dumps,
    "csv": as_csv,
    "yaml": yaml.safe_dump,
    "yaml in single quotes": lambda rows: yaml.safe_dump(rows, default_style="'"),
    "yaml in blocks": lambda rows: yaml.safe_dump(rows, default_style="|"),
}
TEXTS = [
    'Where, "oh" where\nis my café order',
    "why can't I see what's in my cart",
    "it prints \"\" and then '' for C:\\new\\u00e9",
    "you wrote this to me:\r\n> it ships\ttoday 😀",
    "Почему мой заказ до сих пор не пришёл, хотя я оплатил его неделю назад",
    '"cancel" means "refund"?',
    "reset my\npassword now",
]


def search_for(text):
    suite = parse_suite(json.dumps([query(1, text, "x")]).encode(), "suite.json")
    return TextSearch([suite])


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("text", TEXTS)
def test_an_escaped_text_is_found(text, writer):
    written = WRITERS[writer]([{"id": 1, "text": text, "why": "x"}])
    assert [each.text.case for each in search_for(text).find(written.encode())] == ["1"]


def test_wrapped_escapes_do_not_shift_the_lines_below():
    above = yaml.safe_dump({"a": "é" * 100})
    [found] = search_for(TEXTS[1]).find(f"{above}b: {TEXTS[1]}\n".encode())
    assert found.line_number == above.count("\n") + 1 > 3
