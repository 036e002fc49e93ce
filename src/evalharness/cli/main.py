"""The entry point: picks the command, and is the one boundary for errors and Ctrl-C."""

import argparse
import contextlib
import gc
import importlib
import inspect
import io
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

from evalharness import __version__
from evalharness.cli.options import Subcommand
from evalharness.cli.printing import close_stdout
from evalharness.findings import InputError, did_you_mean
from evalharness.report.plain import listing, printable
from evalharness.system.git import check_git_version

# Exit codes. Those of the verdicts are in results.py.
BAD_INPUT = 2
BUG = 70
INTERRUPTED = 130

# A run keeps nearly all that it makes, so Python's 700 would search in vain.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

# Each with its summary, and the module that defines it as `NAME_command`.
_COMMANDS_BY_TASK = {
    "Start": {
        "demo": ("starting", "show the whole loop in a scratch repository"),
        "init": ("starting", "set this repository up"),
    },
    "Write a suite": {
        "import": ("import_", "make a suite of a table, or of another tool's tests"),
        "draft": ("draft", "write a starter EvalSpec for a module"),
        "validate": ("validate", "check suites, rubrics and config"),
        "audit": ("reviewing", "review a suite before you freeze it"),
        "calibrate": ("reviewing", "see whether the judge agrees with your own scores"),
        "schema": ("reviewing", "print a JSON Schema for editors"),
    },
    "Protect it": {
        "freeze": ("recording", "tag and record a staged or committed suite"),
        "seal": ("sealing", "add cases that a change's author cannot read"),
        "unseal": ("sealing", "turn a suite's sealed cases into open ones"),
        "verify": ("verify", "check that nothing frozen has changed"),
        "revise": ("recording", "record an edit of a frozen suite as its next version"),
        "retire": ("recording", "record that a frozen suite no longer gates"),
        "tags": ("recording", "make the tags that records name and this clone lacks"),
        "hook": ("hook", "answer a coding agent's hook event"),
    },
    "Measure a change": {
        "run": ("run", "score the working tree"),
        "compare": ("compare", "verify, score the base and the head, and gate"),
        "accept": ("recording", "record that this change regresses on purpose"),
        "report": ("saved", "render saved results, and merge shards"),
        "publish": ("saved", "post or update the pull request's comment"),
    },
    "Look back": {
        "history": ("history", "show the recorded runs' trend, or one case's story"),
        "diff": ("saved", "show saved runs side by side"),
        "bisect": ("history", "find the commit that broke a case"),
    },
}
COMMANDS = {
    name: module
    for commands in _COMMANDS_BY_TASK.values()
    for name, (module, _summary) in commands.items()
}

_before_interrupting: list[Callable[[], None]] = []


class _MaskingParser(argparse.ArgumentParser):
    """A usage error quotes the command line, which may hold a secret."""

    def error(self, message: str) -> NoReturn:
        super().error(_masked(message))


def script() -> NoReturn:
    _restart_unless_utf8()
    code = main()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    # Tearing the interpreter down would add a tenth to a small run.
    os._exit(code)


def _restart_unless_utf8() -> None:
    """In the C locale, with UTF-8 mode off, no path can have an accent."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "PYTHONUTF8": "1"})


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    return guarded(lambda: _dispatch(words))


def _dispatch(words: list[str]) -> int:
    if not words or words[0] not in COMMANDS:
        return _no_command(words)
    name, *arguments = words

    gc.disable()  # importing makes many objects and no garbage
    command, parser = parser_for(name)
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()

    if "--" in arguments:  # intermixed parsing would lose it
        return command.run(parser.parse_args(arguments))
    return command.run(parser.parse_intermixed_args(arguments))


def parser_for(name: str) -> tuple[Subcommand, argparse.ArgumentParser]:
    """Imports this command's module alone, which keeps the hooks fast."""
    module = importlib.import_module(f"evalharness.cli.{COMMANDS[name]}")
    command: Subcommand = getattr(module, f"{name}_command")
    examples = "\n".join(f"  {example}" for example in command.examples)
    parser = _MaskingParser(
        prog=f"evalharness {name}",
        description=inspect.getdoc(command.run),
        epilog=f"examples:\n{examples}",
        formatter_class=_help_formatter,
        allow_abbrev=False,  # an abbreviation would break when a flag is added
    )
    for add in command.options:
        add(parser)
    return command, parser


def _help_formatter(prog: str) -> argparse.HelpFormatter:
    # The width is fixed, since measuring the terminal would slow the hooks.
    return argparse.RawDescriptionHelpFormatter(prog, width=100)


def _no_command(words: list[str]) -> int:
    lines = ["An eval gate in which no change approves itself."]
    for task, commands in _COMMANDS_BY_TASK.items():
        lines.append(f"\n{task}:")
        lines += [f"  {name:<11}{summary}" for name, (_, summary) in commands.items()]
    parser = _MaskingParser(
        prog="evalharness",
        usage="evalharness COMMAND [OPTIONS]",
        description="\n".join(lines),
        epilog="`evalharness COMMAND --help` shows a command's options and examples.",
        formatter_class=_help_formatter,
    )
    version = f"evalharness {__version__}"
    parser.add_argument("--version", action="version", version=version)
    if words and not words[0].startswith("-"):
        hint = did_you_mean(words[0], COMMANDS) or "`evalharness --help` lists them."
        parser.error(f"`{words[0]}` is not a command. {hint}")
    parser.parse_args(words)  # exits on --help, --version and any unknown option
    parser.print_help(sys.stderr)
    return BAD_INPUT


def guarded(action: Callable[[], int]) -> int:
    """Run the action, and turn whatever stops it into a message and an exit code."""
    _escape_unencodable_output()
    _interrupt_on_signals()
    try:
        code = action()
        sys.stdout.flush()
    except InputError as error:
        _report_bad_input(error)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
    except OSError as error:
        _report_system_error(error)
        return BAD_INPUT
    except Exception:
        _report_bug()
        return BUG
    finally:
        # If it was never imported, there is no child process to stop.
        if process := sys.modules.get("evalharness.system.process"):
            process.stop_everything()
    return code


def _escape_unencodable_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@contextlib.contextmanager
def on_interrupt(action: Callable[[], None]) -> Iterator[None]:
    """The action comes before any clean-up."""
    _before_interrupting.append(action)
    try:
        yield
    finally:
        _before_interrupting.remove(action)


def _interrupt_on_signals() -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        # One that our parent ignores, as nohup does, stays ignored.
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)


def _interrupt(number: int, _frame: object) -> None:
    # A second Ctrl-C must not cut the clean-up short.
    signal.signal(number, signal.SIG_IGN)
    for action in _before_interrupting:
        action()
    raise KeyboardInterrupt


def _report_bad_input(error: InputError) -> None:
    findings = list(error.findings)
    if too_old := check_git_version():  # which may well be the cause
        findings.append(too_old)
    _print_error(listing(findings))


def _report_system_error(error: OSError) -> None:
    if not isinstance(error, BrokenPipeError):
        place = f"{error.filename}: " if error.filename else ""
        _print_error(
            f"{place}system: {error.strerror or error}\n"
            "  Check the path, its permissions and the free disk space.\n"
        )
    close_stdout()


def _report_bug() -> None:
    _print_error(
        f"{traceback.format_exc()}This is a bug in evalharness {__version__}. "
        "Please report it with the above.\n"
    )


def _print_error(text: str) -> None:
    print(printable(_masked(text)), end="", file=sys.stderr)


def _masked(text: str) -> str:
    from evalharness.privacy.masking import mask  # which a clean hook is spared

    return mask(text)
