"""Follows a page as a reader would: saves its files, and types its commands."""

import os
import re
import shlex
import signal
import subprocess
from dataclasses import dataclass

from tests import warm_cli

# The only examples that nothing runs here, each by a text that it holds.
NOT_RUN = {
    "git clone https://": "It needs GitHub, and `make test` would run itself.",
    "install git+https://github.com/org/evalharness  ": (
        "It needs GitHub. test_hooks.py installs from a local git address."
    ),
    ".venv/bin/pip install -e .": "It needs a package index, and takes many seconds.",
}

# A fenced block, with the file that the page says to save it as; or a quotation.
_EXAMPLE = re.compile(
    r"(?:as\s`(?P<file>[^`\n]+)`:\n\n)?"
    r"^ *```(?P<language>\w*)\n(?P<code>(?s:.*?))^ *```$"
    r"|(?P<quotation>(?:^>.*\n)+)",
    re.MULTILINE,
)

_PRELUDE = """\
trap 'echo "[exit $?]"' ERR
evalharness() { "$warm_python" -I -m evalharness "$@"; }
"""


class Shell:
    """One bash, so that `cd` and `export` last from one example to the next."""

    def __init__(self, start, log):
        self._log = log
        self._bash = subprocess.Popen(
            ["bash"],
            cwd=start,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._send(f"warm_python={shlex.quote(str(warm_cli.python()))}")
        self._send(f"log={shlex.quote(str(log))}")
        self._send(_PRELUDE)

    def run(self, script):
        """What it printed, with `[exit N]` after each command that failed."""
        self._send(f'{{\n{script}\n}} </dev/null >"$log" 2>&1; echo done')
        assert self._bash.stdout.readline() == "done\n", f"bash ended at:\n{script}"
        return self._log.read_text()

    def close(self):
        """Also stops whatever an example left running."""
        os.killpg(self._bash.pid, signal.SIGKILL)
        self._bash.communicate()

    def _send(self, line):
        print(line, file=self._bash.stdin, flush=True)


@dataclass
class Example:
    language: str
    text: str
    file: str | None = None


def examples_in(markdown):
    """A quotation is output, like a `text` block."""
    for found in _EXAMPLE.finditer(markdown):
        if found["quotation"]:
            yield Example("text", re.sub(r"(?m)^> ?", "", found["quotation"]))
        else:
            yield Example(found["language"], found["code"], found["file"])


def failures_in(output):
    return [int(code) for code in re.findall(r"\[exit (\d+)\]", output)]


def misquoted(quotation, output):
    """The lines that the output lacks. `…` stands for any text."""
    missing = []
    for line in filter(None, quotation.splitlines()):
        pattern = ".*".join(map(re.escape, line.split("…")))
        if not re.search(f"(?m)^{pattern}$", output):
            missing.append(line)
    return missing


class Reader:
    """Each method uses up the first example that holds the text `holding`."""

    def __init__(self, markdown, shell):
        self.shell = shell
        self.unused = [
            example
            for example in examples_in(markdown)
            if not any(text in example.text for text in NOT_RUN)
        ]

    def take(self, holding):
        return self._pop(holding).text

    def save(self, holding, file=None):
        """Saves it as `file`, or else under the name that the page gives."""
        example = self._pop(holding)
        file = file or example.file
        assert file, f"The page names no file for:\n{example.text}"
        content = shlex.quote(example.text)
        self.shell.run(f"mkdir -p $(dirname {file}); printf %s {content} >{file}")

    def type(self, holding, failures=()):
        """`failures` are the exit codes of its commands that are meant to fail."""
        output = self.shell.run(self.take(holding))
        assert failures_in(output) == list(failures), output
        return output

    def see(self, holding, output):
        assert misquoted(self.take(holding), output) == [], output

    def follow(self, failures, until=None):
        """Takes what is left in order, up to the example that holds `until`.

        Output is that of the last commands.
        """
        transcript = output = ""
        for example in list(self.unused):
            if until and until in example.text:
                break
            if example.language == "sh":
                output = self.shell.run(self.take(example.text))
                transcript += example.text + output
            elif example.language == "text":
                self.see(example.text, output)
            else:
                self.save(example.text)
        assert failures_in(transcript) == failures, transcript

    def _pop(self, holding):
        for example in self.unused:
            if holding in example.text:
                self.unused.remove(example)
                return example
        raise AssertionError(f"No example that is left holds {holding!r}")
