"""The worker's script.

It loads this package under a name that no project uses, and keeps it off sys.path.
"""

import os
import sys

PACKAGE = "_evalharness_worker"


def main() -> None:
    if sys.version_info < (3, 9):  # noqa: UP036
        # No f-string, which an old Python could not even parse.
        version = sys.version.split()[0]
        sys.exit("scenarios need Python 3.9 or later, and this is " + version)
    folder = os.path.dirname(os.path.realpath(__file__))
    if os.path.realpath(sys.path[0]) == folder:
        del sys.path[0]
    preloaded = set(sys.modules)
    package = type(sys)(PACKAGE)  # a new module
    package.__path__ = [folder]
    sys.modules[PACKAGE] = package
    serving = __import__(PACKAGE + ".serving", fromlist=["serve"])
    serving.serve(preloaded)


if __name__ == "__main__":
    main()
