"""Signs that a table does not say what its writer meant.

An error from here stops a suite only until it is frozen. A frozen one must go on
loading to the same cases.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from evalharness.files import decode
from evalharness.findings import Finding, InputError, count, shorten

if TYPE_CHECKING:
    from evalharness.suites.tables import TableHeader, TableRow

_SAMPLED_WORDS = 10_000
_ACCENTED_WORD = re.compile(
    r"(?<![A-Za-z])[A-Za-z]*+[^\0-\x7f][A-Za-z\x80-\uffff]{0,30}"
)
# What other code pages look like in Windows-1252.
_GARBLED = re.compile(
    r"""
      ^ (?![Þþ]) (?=.*?[À-ÿ].*?[À-ÿ]) [^A-Za-z]++ $  # Äà, but not Icelandic's þú
    | [^A-Za-z]{5} (?<=[À-ÿ])                        # ÎÒµÄ¶©: a longer run of them
    | [A-Za-z] [¤¥¦¨¬¯¸¹³¿‚ƒˆŽŠŸ] .                  # by³o: a sign for a letter
    | [ÂÃ][\xa0-\xbf] | â€                           # cafÃ©: UTF-8
    """,
    re.VERBOSE,
)


def doubtful_encoding(data: bytes, text: str, path: str) -> Iterator[Finding]:
    """Text in any code page also reads as Windows-1252, but with wrong letters."""
    try:
        decode(data, path)
        return
    except InputError as error:
        line = error.findings[0].line or 1
    found = islice(_ACCENTED_WORD.finditer(text), _SAMPLED_WORDS)
    words = [match[0] for match in found]
    garbled = [word for word in words if _GARBLED.search(word)]
    example = shorten(", ".join(dict.fromkeys(garbled or words)), 40)
    message = f"not UTF-8, and as Windows-1252 it has words such as `{example}`"
    if 3 * len(garbled) > len(words):
        hint = 'It seems to be in another code page. Save it as UTF-8 ("CSV UTF-8").'
        yield Finding("encoding", "error", message, path, line, hint=hint)
    else:
        hint = "If those letters are wrong, save it as UTF-8."
        yield Finding("encoding", "warning", message, path, line, hint=hint)


def clashing_columns(
    header: "TableHeader", used: Collection[str], path: str
) -> Iterator[Finding]:
    """A name fits a column in any case, so it may have been meant for either."""
    spellings = defaultdict(list)
    for cell in header.cells:
        spellings[cell.casefold()].append(cell)
    for name in dict.fromkeys(name.casefold() for name in used):
        cells = spellings[name]
        if len(cells) > max(1, len(set(cells).intersection(used))):
            message = f"the columns `{cells[0]}` and `{cells[1]}` go by one name"
            hint = "Rename the one that is not to be used."
            line = header.lines_above_data
            yield Finding("repeated-key", "error", message, path, line, hint=hint)


def shifted_rows(
    header: "TableHeader", rows: Sequence["TableRow"], path: str
) -> Iterator[Finding]:
    """A bare comma in a cell may push only empty cells off the row's end."""
    widths = Counter(row.width for row in rows)
    usual = max(sorted(widths), key=widths.__getitem__)
    shifted = []
    for row in rows:
        signs = [row.width > usual, row.width > len(header.cells), row.reads_as_prose]
        if sum(signs) >= 2:  # people type any one of them in a sound row
            shifted.append(row)
    if shifted:
        message = f"the row may be shifted by a {header.delimiter!r} within a cell"
        if len(shifted) > 1:
            message += f", as may {count(len(shifted) - 1, 'other')}"
        hint = (
            "Put double quotes around such a cell. "
            f"If there is none, give every row {len(header.cells)} cells."
        )
        yield Finding("invalid-row", "error", message, path, shifted[0].line, hint=hint)
