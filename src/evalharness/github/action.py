"""The steps of action.yml. Each is a process of its own, so that only two of them ever hold the token."""

import contextlib
import glob
import json
import os
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from evalharness.compare.comparison import CompareOptions, compare
from evalharness.files import save
from evalharness.findings import Finding, InputError, input_error
from evalharness.git import Repo
from evalharness.github.event import Event
from evalharness.github.fetching import Remote, fetch_sides, ignore_untracked
from evalharness.github.workflow import set_outputs
from evalharness.integrity.verify import verify
from evalharness.report import markdown, terminal, wording
from evalharness.report.saved import read_result, read_results
from evalharness.results import EXIT_CODES, Method, Result, Shard

_MODES = ("compare", "verify", "publish")
_PRIVILEGED_EVENTS = {
    "pull_request_target": "verify",
    "workflow_run": "publish",
}  # and the mode for each


def _input(name: str) -> str:
    return os.environ.get(f"EVALHARNESS_ACTION_{name}", "").strip()


@dataclass(frozen=True)
class Job:
    """What all steps know. `folder` is this use of the Action's own, outside the workspace."""

    event: Event
    folder: Path
    mode: str
    directory: Path

    @classmethod
    def from_environment(cls) -> "Job":
        directory = Path(_input("WORKING_DIRECTORY") or ".").absolute()
        return cls(
            Event.from_environment(),
            Path(_input("FOLDER")),
            _input("MODE") or "compare",
            directory,
        )

    @property
    def shard(self) -> Shard | None:
        with contextlib.suppress(ValueError):
            return Shard.parse(_input("SHARD"))
        return None

    @property
    def sides_file(self) -> Path:
        return self.folder / "sides.json"

    @property
    def result_file(self) -> Path:
        shard = (
            self.shard
        )  # artifacts that are downloaded into one folder need names of their own
        return self.folder / (
            f"result-{shard.index}-of-{shard.count}.json" if shard else "result.json"
        )

    def unfinished(self, *findings: Finding) -> Result:
        return Result(
            command=self.mode,
            verdict="incomplete",
            method=Method(shard=self.shard),
            findings=list(findings),
        )


def prepare() -> None:
    """Check the inputs, and fetch the base."""
    job = Job.from_environment()
    with _failures_as_result(job):
        _check_inputs(job)
        sides = None
        if job.mode != "publish":
            remote = Remote(
                Repo.require(job.directory),
                job.event.server_url,
                _input("TOKEN") or None,
            )
            sides = fetch_sides(remote, job.event, _input("BASE"))
        save(job.sides_file, json.dumps(sides))


def evaluate() -> None:
    """Make the result. This is the only step in which the change's code runs."""
    job = Job.from_environment()
    if not job.sides_file.exists():
        return
    with _failures_as_result(job):
        result = (
            read_results(_saved_results()) if job.mode == "publish" else _measure(job)
        )
        save(job.result_file, result.to_json())
        terminal.show(result)


def _measure(job: Job) -> Result:
    base, head = json.loads(job.sides_file.read_text())
    # What merges is the commit, and an earlier step of the job may have changed the files on disk.
    committed = verify(Repo.require(job.directory), base=base, head=head or "HEAD")
    if job.mode == "verify":
        return committed
    ignore_untracked(Repo.require(job.directory), job.folder)
    result = compare(job.directory, CompareOptions(base, shard=job.shard))
    if (
        result.head and not result.head.dirty
    ):  # no clone has GitHub's merge commit until it asks
        result.method.reproduce = (
            f"git fetch origin {result.head.commit}\n{result.method.reproduce}"
        )
    if committed.verdict == "integrity" and result.verdict != "integrity":
        result.verdict = "integrity"
        result.findings = list(dict.fromkeys([*committed.findings, *result.findings]))
    return result


def report() -> None:
    """Publish whatever became of the other steps, and set the outputs."""
    from evalharness.github.publishing import publish

    job = Job.from_environment()
    try:
        result = read_result(job.result_file)
    except InputError as error:
        hint = "The log of the step before says why. It may have run out of memory."
        absent = Finding(
            "no-result", "error", "the evals stopped without a result", hint=hint
        )
        result = job.unfinished(
            *(error.findings if job.result_file.exists() else [absent])
        )
        save(job.result_file, result.to_json())
    result_file, report_file = job.result_file, job.folder / "report.md"
    save(report_file, markdown.render(result))
    if job.mode != "publish" and _input("RESULT"):
        result_file = Path(_input("RESULT")).absolute()
    changes = wording.changes(result)
    outputs = {
        "verdict": result.verdict,
        "regressed": changes["regressed"],
        "fixed": changes["fixed"],
    }
    set_outputs(
        {
            **outputs,
            "result": result_file,
            "report": report_file,
            "code": EXIT_CODES[result.verdict],
        }
    )
    key = _input("COMMENT_KEY") or _input("WORKING_DIRECTORY") or "."
    if job.mode == "verify" and not _input(
        "COMMENT_KEY"
    ):  # or it would replace the scores of `compare`
        key += ":verify"
    comment = _input("COMMENT").lower() != "false" and job.shard is None
    publish(result, job.event, _input("TOKEN"), key, comment=comment)
    if result_file != job.result_file:
        save(result_file, result.to_json())


STEPS: dict[str, Callable[[], None]] = {
    "prepare": prepare,
    "evaluate": evaluate,
    "report": report,
}


def _check_inputs(job: Job) -> None:
    def refuse(message: str, hint: str) -> InputError:
        return input_error("action-input", message, hint=hint)

    if job.mode not in _MODES:
        raise refuse(f"`mode` is `{job.mode}`", f"Use one of: {', '.join(_MODES)}.")
    fitting = _PRIVILEGED_EVENTS.get(job.event.name)
    if fitting and job.mode == "compare":
        message = f"`mode: compare` runs the change's code, which `{job.event.name}` would trust with secrets"
        raise refuse(message, f"Compare on `pull_request`. Use `mode: {fitting}` here.")
    if job.mode == "verify" and job.event.name == "workflow_run":
        message = "under `workflow_run`, `mode: verify` would check the default branch and not the change"
        raise refuse(message, "Verify on `pull_request_target`.")
    if _input("SHARD") and (job.shard is None or job.mode != "compare"):
        raise refuse(
            f"`shard` is `{_input('SHARD')}`",
            "Write I/N, such as 2/3, and only with `mode: compare`.",
        )
    if job.mode == "publish" and not _input("RESULT"):
        raise refuse(
            "`mode: publish` needs `result`",
            "Name the saved result, or a folder of shards.",
        )
    if _input("COMMENT").lower() not in ("", "true", "false"):
        raise refuse(f"`comment` is `{_input('COMMENT')}`", "Use true or false.")
    if job.mode != "publish" and not job.directory.is_dir():
        raise refuse(
            f"`{_input('WORKING_DIRECTORY')}` is not a folder",
            "Correct `working-directory`.",
        )


def _saved_results() -> list[Path]:
    patterns = [line.strip() for line in _input("RESULT").splitlines() if line.strip()]
    if found := [
        Path(name)
        for pattern in patterns
        for name in sorted(glob.glob(pattern, recursive=True))
    ]:
        return found
    hint = "Did the job that measures finish, and was its artifact downloaded?"
    raise input_error(
        "no-result", f"there is no result at `{', '.join(patterns)}`", hint=hint
    )


@contextlib.contextmanager
def _failures_as_result(job: Job) -> Iterator[None]:
    """The reviewer must get a comment, whatever goes wrong."""
    try:
        yield
    except InputError as error:
        save(job.result_file, job.unfinished(*error.findings).to_json())
    except Exception as error:
        message = f"evalharness crashed: {type(error).__name__}: {error}"
        save(
            job.result_file,
            job.unfinished(
                Finding("crash", "error", message, hint=traceback.format_exc())
            ).to_json(),
        )
