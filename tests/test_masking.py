import json
import random
import string

import pytest

from evalharness import masking
from evalharness.masking import mask, mask_result, secrets_in
from evalharness.results import Grade, Outcome
from tests.projects import case, result_of
from tests.support import equals, query, scenario

KEY = "dummy-Zq81mVx0TbLw93KdYh27PcRn45GsUe6F"


def test_secrets_are_told_by_name_or_by_their_place_in_a_url(tmp_path):
    (tmp_path / "key.json").touch()
    env = {
        "OPENAI_API_KEY": "first-secret\n",
        "PGPASSWORD": "second-secret",
        "DATABASE_URL": "postgres://shop:third-secret@localhost/shop",
        "SHORT_TOKEN": "true",
        "TOKENIZER_NAME": "bert-base-uncased",
        "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "key.json"),
    }
    assert secrets_in(env) == {"first-secret", "second-secret", "third-secret"}


@pytest.mark.parametrize(
    "name", ["SECRET_KEY_BASE", "API_KEY_2", "API_KEY_OPENAI", "DB_PASS", "MYSQL_PWD"]
)
def test_other_usual_names_hold_secrets(name):
    others = {"PWD": "/home/shop/app", "CACHE_BYPASS": "sometimes"}
    assert secrets_in({name: KEY, **others}) == {KEY}


def test_a_secret_is_masked_where_json_has_escaped_it(monkeypatch):
    password = 'dummy"pass\\word'
    monkeypatch.setenv("DB_PASSWORD", password)
    assert mask(json.dumps({"login": password})) == '{"login": "***"}'


def test_any_long_part_is_masked_and_the_text_around_it_is_kept(monkeypatch):
    rng = random.Random(7)
    for _ in range(500):
        secret = "".join(rng.choices(string.ascii_letters, k=rng.randint(8, 70)))
        start, end = sorted(rng.sample(range(len(secret) + 1), 2))
        part = rng.choice((secret, secret[start:end]))
        before, after = (
            "".join(rng.choices("01 .\n", k=rng.randint(0, 20))) for _ in range(2)
        )
        monkeypatch.setenv("SOME_TOKEN", secret)
        shown = "***" if part == secret or len(part) >= 16 else part
        assert (
            mask(f"{before}{part}{after}|{part}") == f"{before}{shown}{after}|{shown}"
        )


def test_what_a_cut_leaves_of_a_secret_is_masked(monkeypatch):
    rng = random.Random(7)
    for _ in range(500):
        secret = "".join(rng.choices(string.ascii_letters, k=rng.randint(8, 40)))
        length = rng.randrange(1, len(secret))
        monkeypatch.setenv("SOME_TOKEN", secret)
        cut = f"1 {secret[:length]}… 2 …{secret[-length:]} 3"
        assert mask(cut) == ("1 ***… 2 …*** 3" if length >= 4 else cut)


def test_a_password_is_masked_wherever_a_report_cuts_the_answer(repo):
    password = "dummyZq81mVx"
    repo.write("app.py", f"def leak(n): return '-' * n + {password!r} + '-' * 99")
    cases = [scenario(f"c{n}", "leak", [n], equals("ok")) for n in range(60, 80)]
    repo.write("fixtures/leaks.json", json.dumps({"scenarios": cases}))
    env = {"DB_PASSWORD": password}
    saved = repo.cli("run", "--format", "json", env=env, code=1).stdout
    assert "***…" in saved
    assert password[:4] not in saved


def test_a_judge_that_quotes_a_secret_is_masked(monkeypatch):
    outcome = Outcome(
        "pass", grades=[Grade("errors", "clarity", 1.0, 1.0, f"It names {KEY}.")]
    )
    monkeypatch.setenv("SOME_TOKEN", KEY)
    mask_result(result_of(case(None, outcome)))
    assert outcome.grades[0].reason == "It names ***."


def test_no_report_of_a_comparison_holds_a_secret_that_the_code_let_slip(repo):
    repo.write("app.py", "def f(how):\n    return 1\n")
    repo.write("search.sh", "echo app.py\n")
    repo.write(
        "evalharness.toml",
        """
        [suites.search]
        file = "fixtures/search.json"
        searcher = { command = ["sh", "search.sh", "{query}"] }
        """,
    )
    repo.write("fixtures/search.json", {"queries": [query(1, "the app", "app")]})
    cases = [scenario(how, "f", [how], equals(1)) for how in ("raised", "returned")]
    repo.write("fixtures/app.json", {"scenarios": cases})
    repo.freeze("fixtures/app.json")
    repo.freeze("fixtures/search.json")
    repo.write("search.sh", 'echo "rejected $VENDOR_API_KEY" >&2; exit 1\n')
    repo.write(
        "app.py",
        """
        import os

        def f(how):
            key = os.environ["VENDOR_API_KEY"]
            print("using", key)
            if how == "raised":
                raise PermissionError(f"bad key {key}")
            return {"headers": key * 40}
        """,
    )
    done = repo.cli(
        "compare", "--output", "saved.json", env={"VENDOR_API_KEY": KEY}, code=1
    )
    comment = repo.cli("report", "saved.json", "--format", "markdown").stdout
    assert "bad key ***" in done.text
    assert "rejected ***" in repo.read("saved.json")
    for text in (done.text, comment, repo.read("saved.json")):
        assert not any(
            KEY[start : start + 16] in text for start in range(len(KEY) - 15)
        )


def test_a_short_secret_from_a_header_is_masked_in_errors_but_spares_paths(monkeypatch):
    monkeypatch.setattr(masking, "_remembered", {"api"})
    outcome = Outcome("fail", "refused api, rapidly", ranking=["api/cart.ts"])
    mask_result(result_of(case(None, outcome)))
    assert (outcome.reason, outcome.ranking) == (
        "refused ***, rapidly",
        ["api/cart.ts"],
    )
