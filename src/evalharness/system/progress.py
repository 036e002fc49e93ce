"""Progress, on stderr."""

import contextlib
import sys
from collections.abc import Callable, Iterator


def announce(text: str) -> None:
    """Print one line, in which a user's text can command no terminal or CI runner."""
    escaped = repr(text)[1:-1]
    inert = escaped.replace("##[", "## [")  # a runner obeys `##[…]` anywhere in a line
    print(" ".join(inert.split()), file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that counts finished cases. A bar shows on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda _count: None
        return
    import rich.progress

    columns = (
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeElapsedColumn(),
    )
    console = rich.console.Console(stderr=True)
    bar = rich.progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=False
    )
    with bar:
        task = bar.add_task(label, total=total)
        yield lambda count: bar.advance(task, count)
