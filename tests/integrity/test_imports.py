"""Which files a Python file imports, even if our Python cannot parse it."""

import pytest

from evalharness.integrity.imports import follow_imports

IMPORTS = '''\
"""Rules that we
import from the handbook.
"""
import os, first
from pkg import (  # (both)
    second,
    third as other,
)
from . import \\
    fourth

def late():
    from pkg.fifth import check
'''
FILES = {"first.py", "pkg/second.py", "pkg/third.py", "fourth.py", "pkg/fifth.py"}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "rest",
    ["", "def f[T](x: T): ?? syntax of the future", "x = " + "-" * 10_000 + "1"],
    ids=["valid", "newer", "deep"],
)
def test_every_import_is_followed(folder, rest, line_end):
    for file in (*FILES, "unused.py"):
        folder.write(file, "x = 1\n")
    folder.write("scorer.py", (IMPORTS + rest).replace("\n", line_end).encode())
    assert follow_imports(["scorer.py"], folder.path, [""]) == FILES


@pytest.mark.parametrize(
    "code",
    [
        "if x: import pkg.a",
        "x = 1; import pkg.a; y = ??",
        "try: from pkg import a\nexcept ImportError: pass",
        "import os; from.pkg import(a)",
        "from pkg \\\n  import a  # why; and how",
        "# what we import (\nimport pkg.a\n# )",
        "# from here \\\nimport pkg.a",
        "x = 1\rimport pkg.a\ry = ??",
        "lazy import pkg . a",
    ],
)
def test_in_newer_syntax_an_import_may_stand_anywhere(folder, code):
    folder.write("pkg/a.py", "x = 1\n")
    folder.write("scorer.py", f"{code}\n?? syntax of the future".encode())
    assert follow_imports(["scorer.py"], folder.path, [""]) == {"pkg/a.py"}
