"""What people first write for a model's answer, through the command line."""

import json

import pytest

from tests.sessions import check, lend_esbuild, needs_esbuild
from tests.support import equals, scenario


def cli(folder, command, *cases, code, **options):
    folder.write("app.py", "def echo(value): return value")
    folder.write("fixtures/suite.json", {"scenarios": cases})
    return folder.cli(command, "--format", "json", code=code, **options).json


def echo(value, assertion, case_id="a", **keys):
    return scenario(case_id, "echo", [value], assertion, **keys)


@pytest.mark.parametrize(
    ("kind", "hint"),
    [
        ("not-contains", "Write `type: contains` with `not: true`."),
        ("notEquals", "Write `type: equals` with `not: true`."),
        ("not-icontains", "with `ignoreCase: true` and `not: true`."),
        ("contians", "Did you mean `contains`?"),
    ],
)
def test_another_tools_type_gets_our_spelling(folder, kind, hint):
    result = cli(folder, "validate", echo("a", check(kind, value="b")), code=1)
    assert hint in result["findings"][0]["hint"]


def test_a_number_in_a_text_must_be_quoted(folder):
    result = cli(folder, "run", echo("It is 72.", check("contains", value=72)), code=1)
    assert result["suites"][0]["cases"][0]["head"]["reason"] == (
        '72 is not text, so it cannot be in "It is 72.": quote it, as "72"'
    )


def test_an_integer_that_javascript_would_round_is_a_warning(folder):
    folder.write("app.mjs", "export const echo = (value) => value;")
    truthy = check("truthy")
    [finding] = cli(
        folder,
        "validate",
        echo(9007199254740993, truthy, "python"),
        echo([2**53, -(2**60), 1e300], truthy, "exact", module="app.mjs"),
        echo({"id": 9007199254740993}, truthy, "rounded", module="app.mjs"),
        echo(10**400, truthy, "infinite", module="app.mjs"),
        code=0,
    )["findings"]
    assert (finding["rule"], finding["case"]) == ("rounded-integer", "rounded")
    assert finding["message"].startswith("cases `rounded`, `infinite`: ")
    line = folder.read(finding["path"]).split("\n")[finding["line"] - 1]
    assert '"id": 9007199254740993' in line


def install(folder, name, files, exports):
    folder.write(f"node_modules/{name}/package.json", {"exports": exports})
    for file, source in files.items():
        folder.write(f"node_modules/{name}/{file}", source)


@needs_esbuild
@pytest.mark.parametrize(
    ("module", "is_installed"),
    [("app.ts", False), ("app.ts", True), ("app.mjs", False)],
)
def test_server_only_and_raw_imports_run(folder, module, is_installed):
    lend_esbuild(folder)
    if is_installed:
        refusal = "This module cannot be imported from a Client Component module."
        files = {"index.js": f"throw new Error({json.dumps(refusal)});"}
        install(folder, "server-only", files, "./index.js")
    folder.write("prompt.md", "Be `brief`: ${x} é\n")
    folder.write("sample.js", "import.meta is only text here")
    folder.write(
        module,
        """
        import "server-only";
        import prompt from "./prompt.md?raw";
        import sample from "./sample.js?raw";
        export const f = () => [prompt, sample];
        """,
    )
    texts = equals(["Be `brief`: ${x} é\n", "import.meta is only text here"])
    cli(folder, "run", scenario("raw", "f", [], texts, module=module), code=0)


@needs_esbuild
@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        ("", "usual"),
        ("--conditions=react-server", "server"),
        ('--no-warnings -C other --conditions "react-server"', "server"),
    ],
)
def test_a_bundle_follows_nodes_conditions(folder, options, chosen):
    lend_esbuild(folder)
    files = {f"{name}.mjs": f'export default "{name}";' for name in ("usual", "server")}
    install(
        folder, "two", files, {"react-server": "./server.mjs", "default": "./usual.mjs"}
    )
    folder.write("app.ts", 'import which from "two"; export const f = () => which;')
    folder.write("evalharness.toml", f"env = {{ NODE_OPTIONS = '{options}' }}")
    cli(folder, "run", scenario("a", "f", [], equals(chosen), module="app.ts"), code=0)


@needs_esbuild
def test_a_response_has_a_form_and_stays_readable(folder):
    lend_esbuild(folder)
    folder.write(
        "route.ts",
        """
        class OurResponse extends Response {}
        export const json = () => Response.json({ label: "bug" }, { status: 201 });
        export const stream = () => new OurResponse(new Blob(["a", "b"]).stream());
        """,
    )
    read_again = "result.json().then((body) => body.label === 'bug')"
    of_json = [
        equals({"status": 201, "body": {"label": "bug"}}, partial=True),
        equals("bug", path="body.label"),
        equals("application/json", path="headers.content-type"),
        equals(True, path="ok"),
        check("typeof", expected="Response"),
        check("custom", description="It can be read", check=read_again),
    ]
    of_stream = equals({"status": 200, "headers": {}, "body": "ab"})
    cli(
        folder,
        "run",
        scenario("json", "json", [], *of_json, module="route.ts"),
        scenario("stream", "stream", [], of_stream, module="route.ts"),
        code=0,
    )
