"""The entry point: picks the command, and is the one boundary for errors and Ctrl-C."""

import argparse
import contextlib
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import NoReturn

from evalharness import __version__
from evalharness.findings import InputError, did_you_mean

BAD_INPUT, BUG, INTERRUPTED = 2, 70, 130

COMMANDS = {
    "demo": "show the whole loop in a scratch repository",
    "init": "set this repository up",
    "import": "convert another tool's query set to a suite",
    "draft": "write a starter EvalSpec for a module",
    "validate": "check suites, rubrics and config",
    "audit": "review a suite before you freeze it",
    "calibrate": "see whether the judge agrees with scores that you trust",
    "freeze": "tag and record a committed suite",
    "retire": "record that a frozen suite no longer gates",
    "accept": "record that this change regresses on purpose",
    "tags": "make the tags that records name and this clone lacks",
    "verify": "check that nothing frozen has changed",
    "run": "score the working tree",
    "compare": "verify, score the base and the head, and gate",
    "report": "render saved results, and merge shards",
    "publish": "post or update the pull request's comment",
    "schema": "print a JSON Schema for editors",
}


def script() -> NoReturn:
    """Exits without tearing the interpreter down, which would add a tenth to a small run."""
    code = main()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    return guarded(lambda: _dispatch(words))


def _dispatch(words: list[str]) -> int:
    if not words or words[0] not in COMMANDS:
        return _no_command(words)
    gc.disable()  # importing makes many objects and no garbage
    command, parser = parser_for(words[0])
    gc.freeze()
    gc.enable()
    parse = parser.parse_args if "--" in words else parser.parse_intermixed_args
    code: int = command.run(parse(words[1:]))
    return code


def parser_for(name: str) -> tuple[ModuleType, argparse.ArgumentParser]:
    """Imports this command's module alone, which keeps the hooks fast."""
    command = importlib.import_module(
        f"evalharness.cli.{'import_' if name == 'import' else name}"
    )
    parser = argparse.ArgumentParser(
        prog=f"evalharness {name}",
        description=command.__doc__,
        epilog="examples:\n" + "\n".join(f"  {line}" for line in command.EXAMPLES),
        formatter_class=_help_formatter,
        allow_abbrev=False,  # an abbreviation would break when a flag is added
    )
    command.add_arguments(parser)
    return command, parser


def _help_formatter(prog: str) -> argparse.HelpFormatter:
    return argparse.RawDescriptionHelpFormatter(
        prog, width=100
    )  # measuring the terminal would slow the hooks


def _no_command(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="evalharness",
        usage="evalharness COMMAND [OPTIONS]",
        description="An eval gate that a pull request cannot rewrite.\n\ncommands:\n"
        + "\n".join(f"  {name:<11}{summary}" for name, summary in COMMANDS.items()),
        epilog="`evalharness COMMAND --help` shows a command's options and examples.",
        formatter_class=_help_formatter,
    )
    parser.add_argument(
        "--version", action="version", version=f"evalharness {__version__}"
    )
    if words and not words[0].startswith("-"):
        hint = did_you_mean(words[0], COMMANDS) or "`evalharness --help` lists them."
        parser.error(f"`{words[0]}` is not a command. {hint}")
    parser.parse_args(words)
    parser.print_help(sys.stderr)
    return BAD_INPUT


def guarded(action: Callable[[], int]) -> int:
    """Run the action, and turn whatever stops it into a message and an exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (
            hasattr(signal, name)
            and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN
        ):
            signal.signal(getattr(signal, name), _interrupt)
    try:
        code = action()
        sys.stdout.flush()
    except InputError as error:
        from evalharness.report.plain import listing, printable

        print(printable(listing(error.findings)), end="", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
    except OSError as error:
        return _system_error(error)
    except Exception:
        import traceback

        traceback.print_exc()
        print(
            f"This is a bug in evalharness {__version__}. Please report it with the above.",
            file=sys.stderr,
        )
        return BUG
    finally:
        if process := sys.modules.get("evalharness.process"):
            process.stop_everything()
    return code


def _interrupt(number: int, _frame: object) -> None:
    signal.signal(
        number, signal.SIG_IGN
    )  # a second Ctrl-C must not cut the clean-up short
    raise KeyboardInterrupt


def _system_error(error: OSError) -> int:
    if not isinstance(error, BrokenPipeError):
        place = f"{error.filename}: " if error.filename else ""
        print(f"{place}system: {error.strerror or error}", file=sys.stderr)
        print(
            "  Check the path, its permissions and the free disk space.",
            file=sys.stderr,
        )
    with contextlib.suppress(
        OSError, ValueError
    ):  # or Python fails again as it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return BAD_INPUT
