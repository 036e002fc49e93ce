"""Prints the packages that this Python has installed, for ../installing.py.

It runs under the project's interpreter: standard library only, Python 3.9 and later.
"""

import json
from importlib.metadata import Distribution, distributions


def _describe(package: Distribution) -> list[object]:
    is_local = "dir_info" in (package.read_text("direct_url.json") or "")
    record = (package.read_text("RECORD") or "").splitlines()
    names = {line.partition("/")[0].partition(",")[0] for line in record}
    entries = [str(package.locate_file(name)) for name in names - {"..", "__pycache__"}]
    metadata = package.metadata  # which is parsed anew each time
    return [metadata["Name"] or "", metadata["Version"], is_local, entries]


if __name__ == "__main__":
    # Of two with one name, the first on the path is imported, and so comes last here.
    print(json.dumps([_describe(package) for package in distributions()][::-1]))
