"""The walk-throughs and the README's two paths work as typed, and print as quoted."""

import shutil

import pytest

from tests.support import PROJECT
from tests.walkthrough import follow


def part_of(page, first_heading, next_heading):
    text = (PROJECT / page).read_text()
    return text[text.index(first_heading) : text.index(next_heading)]


def check(steps, exit_codes):
    transcript = "".join(f"$ {step.script}\n{step.output}" for step in steps)
    assert [code for step in steps for code in step.failures] == exit_codes, transcript
    for step in steps:
        assert step.misquoted == [], step.output


@pytest.mark.parametrize(("name", "exit_codes"), [("search", [1, 3]), ("llm", [1])])
def test_a_walkthrough_goes_red_and_then_green(folder, name, exit_codes):
    # What comes before and after the numbered steps needs the network.
    text = part_of(f"docs/walkthrough-{name}.md", "## 1.", "## On GitHub")
    steps = follow(text, folder)
    check(steps, exit_codes)
    quoted = [line for step in steps for line in step.quoted]
    assert [line.split()[1] for line in quoted if line.startswith("#")] == ["❌", "✅"]


def assert_gates_once_pushed(repo, breaking_file, breaking_code):
    repo.git("init", "-q", "--bare", "../origin")
    repo.git("remote", "add", "origin", "../origin")
    repo.git("push", "-q", "origin", "main")
    repo.cli("tags", "--push", code=0)
    assert "refs/tags/evals/" in repo.git("ls-remote", "origin")

    repo.git("switch", "-qc", "worse")
    repo.write(breaking_file, breaking_code)
    assert "FAIL: 1 regressed" in repo.cli("compare", code=1).text


def test_the_readmes_path_for_a_search_tool(repo):
    repo.write("fixtures/shop/editor/history.ts", "// Undo")
    repo.write("fixtures/shop/cart/coupon.ts", "// Coupons")
    find = "def find(query, corpus, limit):\n    return [{}]\n"
    either = "'editor/history.ts' if 'undo' in query else 'cart/coupon.ts'"
    repo.write("search.py", find.format(either))

    text = part_of("README.md", "### For a search tool", "### For an LLM")
    check(follow(text, repo), [])
    assert_gates_once_pushed(repo, "search.py", find.format("'cart/coupon.ts'"))


def test_the_readmes_path_for_an_llm_feature(repo):
    for name in ("triage.py", "prompt.txt"):
        shutil.copy(PROJECT / "examples/tickets" / name, repo.path)

    text = part_of("README.md", "### For an LLM", "### From then on")
    check(follow(text, repo), [])
    assert_gates_once_pushed(repo, "prompt.txt", "billing: charged\n")


def test_a_wrong_quotation_and_a_failed_command_are_noticed(folder):
    page = "```sh\nfalse\necho one\n```\n\n```text\none\ntwo\n```\n\n> three\n"
    (step,) = follow(page, folder)
    assert (step.failures, step.misquoted) == ([1], ["two", "three"])
