"""Reading the last error out of what a process printed."""

import re

from evalharness.targets.causes.evidence import ErrorFacts, Evidence

_MAX_LINE_LENGTH = 2000

# The start of a line that reports an error.
_ERROR_LINE = re.compile(
    r"(?P<link>\s*(?:\[cause\]|cause|Caused by):? )?"  # it caused the error above
    r"(?P<name>[\w.]*(?:Error|Exception|Timeout)\w*"  # httpx.ReadTimeout
    r"|(?:[a-z_]\w*\.)+[A-Z]\w+(?=: )"  # api.errors.Throttled:
    r"|(?i:error|fatal|panic))\b:? ?"
)
# What Python prints between an error and the next, which it led to.
_PYTHON_LINK = re.compile(r"direct cause of the following|During handling of the above")
_STACK_FRAME = re.compile(r"\s+at ")
# A traceback that goes through `os.environ[…]`, and the name in its KeyError.
_ENVIRON_LOOKUP = re.compile(
    r"(?:environ\b|<frozen os>|\bos\.py\b)(?s:.*)\nKeyError: '(\w+)'"
)

_RICH_MARGIN = " " * 20
# One word that fills its line. The `^^^` below a line of source is no word.
_BROKEN_WORD = re.compile(r"[^\s^]+")
# A line break before anything but an exception's name, such as `httpx.ConnectError:`.
_WRAPPING_BREAK = re.compile(r"\n(?![\w.]*[A-Z]\w+(?::|$))", re.MULTILINE)


def evidence_in_text(text: str) -> Evidence:
    """The last error in a log, and its causes. Earlier ones were survived."""
    text = _without_rich_layout(text)
    lines = [line[:_MAX_LINE_LENGTH] for line in text.splitlines() if line.strip()]
    errors: list[ErrorFacts] = []
    end = len(lines)
    is_caused_by_next = True
    for start in reversed(range(len(lines))):
        heading = _ERROR_LINE.match(lines[start])
        if not heading:
            continue
        block = [line for line in lines[start:end] if not _STACK_FRAME.match(line)]
        body = "\n".join(block)[heading.end() :]
        # Python prints a cause above its error, and Node prints it below.
        message, *python_link = _PYTHON_LINK.split(body, maxsplit=1)
        if not is_caused_by_next and not python_link:
            break
        errors.append(_logged_error(heading["name"], message, text))
        end = start
        is_caused_by_next = bool(heading["link"])
    if not errors:
        last_line = lines[-1] if lines else ""
        errors.append(ErrorFacts(message=last_line))
    return Evidence(tuple(errors))


def _logged_error(name: str, message: str, log: str) -> ErrorFacts:
    bare_name = name.rpartition(".")[2]
    variables = []
    if bare_name == "KeyError":
        variables = _ENVIRON_LOOKUP.findall(log)[-1:]
    return ErrorFacts(bare_name, message, (bare_name, name), variables=tuple(variables))


def _without_rich_layout(text: str) -> str:
    """Undo the layout of rich's log handler, which MCP's SDK for Python installs.

    It indents a traceback to a narrow column, pads each line, and breaks long words.
    """
    lines = text.splitlines()
    indented = [line for line in lines if line.startswith(_RICH_MARGIN)]
    openings = ("Traceback", "The above")
    if not any(line.lstrip().startswith(openings) for line in indented):
        return text
    margin = min(len(line) - len(line.lstrip()) for line in indented)
    whole_words = ""
    for line in lines:
        whole_words += line.strip()
        if not _BROKEN_WORD.fullmatch(line[margin:]):
            whole_words += "\n"
    return _WRAPPING_BREAK.sub(" ", whole_words)
