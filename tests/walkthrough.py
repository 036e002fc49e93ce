"""Follows a page as a reader would: saves its files, and types its commands."""

import re
import shlex
from dataclasses import dataclass, field

# A code block, with the file that the page says to save it as; or a quoted line.
_PART = re.compile(
    r"(?:as `(?P<file>[^`\n]+)`:\n\n)?"
    r"^```(?P<language>\w+)\n(?P<code>(?s:.*?))^```"
    r"|^> (?P<quote>.+)",
    re.MULTILINE,
)
_NEXT_STEP = "[next step]\n"
_PRELUDE = """\
exec 2>&1
trap 'echo "[exit $?]"' ERR
"""


@dataclass
class Step:
    script: str
    quoted: list = field(default_factory=list)  # lines that the page says it prints
    output: str = ""

    @property
    def failures(self):
        """The exit code of each command that failed."""
        return [int(code) for code in re.findall(r"\[exit (\d+)\]", self.output)]

    @property
    def misquoted(self):
        printed = self.output.splitlines()
        return [line for line in self.quoted if line not in printed]


def _saving(file, content):
    return f"mkdir -p $(dirname {file})\nprintf %s {shlex.quote(content)} >{file}"


def steps_of(text):
    """A `text` block or a quotation is output of the step before it."""
    steps = []
    for part in _PART.finditer(text):
        if part["file"]:
            steps.append(Step(_saving(part["file"], part["code"])))
        elif part["language"] == "sh":
            steps.append(Step(part["code"]))
        elif part["language"] == "text":
            steps[-1].quoted += filter(None, part["code"].splitlines())
        else:
            assert part["quote"], f"The page names no file for:\n{part[0]}"
            steps[-1].quoted.append(part["quote"])
    return steps


def follow(text, sandbox):
    """Runs the steps in one shell, so that `cd` and `export` last."""
    steps = steps_of(text)
    script = _PRELUDE
    for step in steps:
        script += f"{step.script}\nprintf %s {shlex.quote(_NEXT_STEP)}\n"
    printed = sandbox.call("bash", "-c", script).stdout
    *outputs, rest = printed.split(_NEXT_STEP)
    assert len(outputs) == len(steps), f"The shell stopped early:\n{rest}"
    for step, output in zip(steps, outputs, strict=True):
        step.output = output
    return steps
