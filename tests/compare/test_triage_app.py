"""A model-backed feature, from `init` to the comment."""

from tests.projects import changes, compare
from tests.triage import SIZE, SUITE, WITH_THE_SDK, Model, write_app

CONFIG = "evalharness.toml"


def test_from_init_to_the_comment(repo):
    write_app(repo, prompt="flawless")
    repo.cli("init", code=0)
    repo.freeze(SUITE)
    repo.git("switch", "-qc", "work")

    with Model() as model:

        def comment(code):
            model.reset()
            return repo.cli(
                "compare", "--format", "markdown", env=model.env, code=code
            ).stdout

        repo.write("README.md", "Sorts tickets.\n")
        assert 'pass_env = ["ANTHROPIC_API_KEY"]' in comment(4)
        assert model.calls == []

        # The remedy can be merged, once it is approved.
        entry = f'[suites.triage]\nfile = "{SUITE}"\ngate.by = "metric"\n'
        repo.write(CONFIG, f'pass_env = ["ANTHROPIC_API_KEY"]\njobs = 2\n{entry}')
        comment(5)
        repo.write("prompt.txt", "usual\n")
        repo.commit()
        repo.git("branch", "-f", "main")

        repo.write("README.md", "Sorts support tickets.\n")
        assert comment(0).startswith(f"### ✅ Evals: no regression in {SIZE} cases")

        repo.write("prompt.txt", "worse\n")
        first_line = comment(1).splitlines()[0]
        assert first_line.startswith("### ❌")
        assert "`triage`: Pass rate fell by" in first_line

        repo.write("prompt.txt", "better\n")
        report = comment(0)
        assert report.startswith("### ✅ Evals: 3 regressed")
        assert '`"Ticket 39"`' in report

        model.outage_after = 10
        first_line = comment(4).splitlines()[0]
        assert first_line.startswith("### ⚠️ Evals: incomplete")
        assert "529" in first_line
        assert len(model.calls) < 250


def test_the_real_sdk_gets_through_the_rate_limits(repo):
    write_app(repo, prompt="flawless")
    repo.write(CONFIG, 'pass_env = ["ANTHROPIC_API_KEY"]\njobs = 1\n')
    repo.freeze(SUITE)
    repo.write("client.py", WITH_THE_SDK)  # at the head alone: it is slow to import
    repo.write("prompt.txt", "flawed\n")
    with Model() as model:
        done = compare(repo, env=model.env, code=1)
    assert changes(done) == {"t0": "regressed", "t1": "regressed"}
