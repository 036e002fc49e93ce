"""A command that has ended, in any process."""

import json
import subprocess


class Done(subprocess.CompletedProcess):
    def expecting(self, code):
        assert code in (None, self.returncode), f"exit {self.returncode}\n{self.text}"
        return self

    @property
    def text(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        assert self.stdout.startswith("{"), self.text
        return json.loads(self.stdout)

    @property
    def rules(self):
        return [finding["rule"] for finding in self.json["findings"]]
