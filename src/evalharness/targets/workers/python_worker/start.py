"""The worker's script. It loads this package under a name that no project uses, and off sys.path."""

import os
import sys

PACKAGE = "_evalharness_worker"


def main() -> None:
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit(
            "scenarios need Python 3.9 or later, and this is " + sys.version.split()[0]
        )
    folder = os.path.dirname(os.path.realpath(__file__))
    if os.path.realpath(sys.path[0]) == folder:
        del sys.path[0]
    preloaded = set(sys.modules)
    package = sys.modules[PACKAGE] = type(sys)(PACKAGE)
    package.__path__ = [folder]
    __import__(PACKAGE + ".serving", fromlist=["serve"]).serve(preloaded)


if __name__ == "__main__":
    main()
