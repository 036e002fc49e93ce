import pytest

from evalharness.suites.loading import parse_suite
from tests.sessions import (
    assert_all_pass,
    case,
    check,
    lend_esbuild,
    needs_esbuild,
    needs_node,
    open_session,
    raises,
    returns,
    run,
    verdicts,
)
from tests.support import ask, equals

pytestmark = needs_node

FORMS = {
    "undefined": None,
    "({a: undefined, b: [undefined]})": {"b": [None]},
    "new Set([3, 1])": [1, 3],
    "new Map([[1, 'a'], ['k', 2]])": {"1": "a", "k": 2},
    "new Date(0)": "1970-01-01T00:00:00.000Z",
    "[NaN, -Infinity]": ["NaN", "-Infinity"],
    "2n ** 70n": 2**70,
    "Buffer.from([104, 255, 195, 169])": "h\\xffé",
    "new Float64Array([1.5])": [1.5],
    "new (class P { x = 1; #y = 2; })()": {"x": 1},
    "({toJSON: () => 'short'})": "short",
    "[new RangeError('far')]": [{"type": "RangeError", "message": "far"}],
    "((a) => (a.self = a))({})": {"self": "<cycle>"},
    "((a) => [a, a])([1])": [[1], [1]],
    "[Math.max, /a/g, Promise.resolve()]": ["<function max>", "/a/g", "<Promise>"],
    "(function* () { yield 1; yield 2; })()": [1, 2],
    "(async function* () { yield 1; })()": [1],
}


def test_each_value_has_a_form(folder):
    folder.write("app.mjs", "export const make = (source) => eval(source);")
    cases = [
        case("app.mjs:make", [source], equals(form)) for source, form in FORMS.items()
    ]
    assert_all_pass(
        run(
            folder,
            *cases,
            case("app.mjs:make", ["undefined"], check("typeof", expected="undefined")),
            case("app.mjs:make", ["new Date()"], check("typeof", expected="Date")),
            case(
                "app.mjs:make",
                ["new Array(2e6).fill(0)"],
                equals(2_000_000, path="length"),
            ),
        )
    )
    outcomes = run(
        folder,
        case("app.mjs:make", ["undefined"], equals(4)),
        case("app.mjs:make", ["null"], check("typeof", expected="undefined")),
        case(
            "app.mjs:make",
            ["NaN"],
            check("json-schema", schema={"type": ["string", "number"]}),
        ),
        case(
            "app.mjs:make",
            ["1"],
            check("custom", description="d", check="Promise.resolve(false)"),
        ),
    )
    assert [each.status for each in outcomes] == ["fail"] * 4
    assert outcomes[0].reason == "expected 4, got undefined"


def test_targets_and_arguments(folder):
    folder.write(
        "app.cjs",
        """
        class Base {
          constructor(/* (first) */ start, step = [1, 2].length) {
            this.at = start;
            this.step = step;
          }
        }
        class Counter extends Base {
          add(n) { return this.at + n * this.step; }
          get double() { return this.at * 2; }
          static zero() { return 0; }
        }
        module.exports = {
          Counter,
          minus: (a, b = ",)") => a - b,
          one: x => x,
          options(path, { deep = false, limit } = {}) { return [path, deep, limit]; },
          viaThis() { return this.minus(3, 1); },
        };
        """,
    )
    folder.write(
        "main.mjs",
        "export default async function greet(name) { return await `hi ${name}`; }",
    )
    assert_all_pass(
        run(
            folder,
            case("app.cjs:minus", {"b": 1, "a": 5}, equals(4)),
            case("app.cjs:minus", {"x": 1, "y": 5}, equals(-4)),
            case("app.cjs:minus", [5], equals(3), kwargs={"b": 2}),
            case("app.cjs:one", {"x": 2}, equals(2)),
            case("app.cjs:options", {"limit": 3, "path": "p"}, equals(["p", False, 3])),
            case(
                "app.cjs:options",
                ["p"],
                equals(["p", True, 1]),
                kwargs={"deep": True, "limit": 1, "z": 0},
            ),
            case("app.cjs:viaThis", [], equals(2)),
            case(
                "app.cjs:Counter",
                [7],
                equals({"at": 7, "step": 2}),
                check("typeof", expected="Base"),
            ),
            case("app.cjs:Counter.add", [2], equals(16), init={"step": 3, "start": 10}),
            case("app.cjs:Counter.double", [], equals(8), init=[4]),
            case("app.cjs:Counter.zero", [], equals(0)),
            case("main.mjs:default", ["Ann"], equals("hi Ann")),
            case("main.mjs:greet", {"name": "Bo"}, equals("hi Bo")),
        )
    )
    assert verdicts(
        run(
            folder,
            case("app.cjs:minsu", [], check("throws")),
            case("app.cjs:Counter.ad"),
        )
    ) == [
        ("fail", "`minsu` is not exported. Did you mean `minus`?"),
        ("fail", "`Counter.ad` is not defined. Did you mean `add`?"),
    ]


def test_only_the_case_that_misbehaves_fails(folder):
    blocks = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)"
    reasons = {
        "process.exit(0)": "the worker exited with code 0",
        "process.kill(process.pid, 'SIGKILL')": "the worker was killed by SIGKILL",
        blocks: "timed out after 2 s",
        "new Promise(() => {})": "waited for a promise that never settles",
        "Promise.reject(new Error('lost')), 1": "the worker exited with code 1",
        "throw 'text'": "raised String: text",
    }
    folder.write("app.mjs", "export const make = (source) => eval(source);")
    sources = ["1", "1"]
    for source in reasons:
        sources += [source, "1", "1"]
    outcomes = run(
        folder, *(case("app.mjs:make", [each]) for each in sources), timeout=2
    )
    assert verdicts(outcomes) == [
        ("fail", reasons[each]) if each in reasons else ("pass", None)
        for each in sources
    ]


def test_a_plain_function_is_constructed_where_the_type_says_so(folder):
    folder.write("app.cjs", "exports.Point = function (x) { this.x = x; };")
    point = case("app.cjs:Point", [1], equals({"x": 1}))
    point["target"]["type"] = "class"
    assert_all_pass(run(folder, point))


def test_a_method_may_share_its_name_with_those_of_functions(folder):
    folder.write(
        "app.mjs",
        """
        export class Discount {
          apply(price) { return price - 10; }
          get name() { return "sale"; }
          static toString() { return "static"; }
        }
        """,
    )
    outcomes = run(
        folder,
        case("app.mjs:Discount.apply", [100], equals(90)),
        case("app.mjs:Discount.name", [], equals("sale")),
        case("app.mjs:Discount.toString", [], equals("static")),
        case("app.mjs:Discount.call", [], check("throws")),
    )
    assert verdicts(outcomes) == [("pass", None)] * 3 + [
        ("fail", "`Discount.call` is not defined")
    ]


def test_a_default_that_is_a_pattern_hides_no_parameter(folder):
    folder.write(
        "app.mjs",
        "export const f = (text, at = /[(/,]\\)/, half = 1 / 2, n = 4 / 2)"
        " => [text, n];",
    )
    assert_all_pass(
        run(folder, case("app.mjs:f", {"n": 5, "text": "a"}, equals(["a", 5])))
    )


def test_a_check_can_call_what_is_mocked_and_an_errors_own_methods(folder):
    folder.write(
        "app.mjs",
        """
        class Late extends Error {
          #due = 3;
          days() { return Date.now() - this.#due; }
        }
        export function f() { throw new Late(); }
        """,
    )
    days = check("custom", description="days", check="result.days() === 2")
    assert_all_pass(
        run(
            folder,
            case(
                "app.mjs:f", [], check("throws"), days, mocks=[returns("Date.now", 5)]
            ),
        )
    )


def test_a_case_does_not_spoil_the_next(folder):
    folder.write(
        "app.mjs",
        """
        import fs from "node:fs";
        export function spoil() {
          process.chdir("/");
          process.env.SPOILT = "1";
          console.log = process.stdout.write = () => {};
          setTimeout(() => { throw new Error("late"); }, 100);
          return true;
        }
        export async function look() {
          await new Promise((done) => setTimeout(done, 300));
          const input = fs.readFileSync(0, "utf8");
          return [fs.existsSync("app.mjs"), "SPOILT" in process.env, input];
        }
        export function quick() {
          console.log("seen");
          return [fs.existsSync("app.mjs"), process.env.SPOILT];
        }
        """,
    )
    spoil, quick, look = run(
        folder,
        case("app.mjs:spoil"),
        case("app.mjs:quick", [], check("falsy")),
        case("app.mjs:look", [], equals([True, False, ""])),
    )
    assert_all_pass([spoil, look])
    assert (quick.output, quick.detail) == ("[true, null]", "Output:\nseen")


def test_globals_and_nodes_modules_are_mocked_without_esbuild(folder):
    folder.write(
        "app.mjs",
        """
        import { readFileSync } from "node:fs";
        export const read = () => [readFileSync("note.txt", "utf8"), Date.now() > 5];
        export const get = () => fetch("about:blank").then((reply) => reply.status);
        """,
    )
    folder.write("note.txt", "real")
    mocks = [returns("node:fs.readFileSync", "fake"), returns("Date.now", 5)]
    assert_all_pass(
        run(
            folder,
            case("app.mjs:read", [], equals(["fake", False]), mocks=mocks),
            case(
                "app.mjs:get",
                [],
                equals(204),
                mocks=[returns("fetch", {"status": 204})],
            ),
            case(
                "app.mjs:get",
                [],
                check("throws", errorType="TypeError"),
                mocks=[raises("fetch", "TypeError")],
            ),
            case("app.mjs:read", [], equals(["real", True])),
        )
    )


def test_a_mock_reaches_a_copy_that_an_earlier_case_imported(folder):
    folder.write(
        "app.cjs", "const { hostname } = require('os'); exports.f = () => hostname();"
    )
    mocked = case(
        "app.cjs:f", [], equals("fake"), mocks=[returns("os.hostname", "fake")]
    )
    assert_all_pass(run(folder, case("app.cjs:f"), mocked))


def test_says_how_to_add_esbuild(folder, monkeypatch):
    monkeypatch.delenv("NODE_PATH", raising=False)
    folder.write("app.ts", "export const f = (): number => 1;")
    assert verdicts(run(folder, case("app.ts:f"))) == [
        (
            "error",
            "TypeScript or JSX needs esbuild in the project:"
            " run `npm install --save-dev esbuild`",
        )
    ]


def test_fixtures(folder):
    folder.write(
        "store.mjs", "export const log = []; export const seen = () => log.splice(0);"
    )
    folder.write(
        "fixtures.mjs",
        """
        import { log } from "./store.mjs";
        export async function* outer() { log.push("in 1"); yield; log.push("out 1"); }
        export function inner() { log.push("in 2"); return () => log.push("out 2"); }
        export function broken() { throw new Error("no database"); }
        """,
    )
    outcomes = run(
        folder,
        case(
            "store.mjs:seen", [], equals(["in 1", "in 2"]), fixtures=["outer", "inner"]
        ),
        case("store.mjs:seen", [], equals(["out 2", "out 1"])),
        case("store.mjs:seen", fixtures=["outre"]),
        case("store.mjs:seen", fixtures=["broken"]),
        fixtures="fixtures.mjs",
    )
    assert verdicts(outcomes) == [
        ("pass", None),
        ("pass", None),
        ("error", "the fixture `outre` is not exported. Did you mean `outer`?"),
        ("error", "the fixture `broken` raised Error: no database"),
    ]


@pytest.fixture
def shop(folder):
    lend_esbuild(folder)
    folder.write("tsconfig.json", {"compilerOptions": {"paths": {"@/*": ["./src/*"]}}})
    folder.write(
        "node_modules/old/index.js", "Object.assign(exports, { rate: () => 2 });"
    )
    folder.write(
        "node_modules/new/package.json", {"type": "module", "exports": "./main.js"}
    )
    folder.write(
        "node_modules/new/main.js",
        "export default { get: async () => 3 }; export const tax = () => 4;",
    )
    folder.write("src/data/where.ts", "export const here: string = import.meta.url;")
    folder.write(
        "src/legacy.cjs",
        "module.exports = function stock() { return __dirname.slice(-3); };",
    )
    folder.write(
        "src/api.ts",
        """
        export class Offline extends Error {}
        export const user = "taken";
        export async function price(item: string): Promise<number> {
          return item.length;
        }
        export class Client { send(): string { return "real"; } }
        """,
    )
    folder.write(
        "src/app.ts",
        """
        import { rate } from "old";
        import http, { tax } from "new";
        import { Client, Offline, price, user as other } from "@/api";
        import { here } from "./data/where.js";
        import stock from "./legacy.cjs";
        enum Size { Small = 1, Large }
        const ready = await Promise.resolve(Size.Large);
        export const all = async () => [await price("abc"), rate(), await http.get(),
          tax(), new Client().send(), stock()];
        export const facts = (count: number, user: string) =>
          [ready, here.split("/").slice(-3), user, other];
        export function fail(): never {
          throw new RangeError("far");
        }
        export const safely = () =>
          price("a").catch((error) => error instanceof Offline && error.message);
        """,
    )
    return folder


@needs_esbuild
def test_typescript(shop):
    facts = [2, ["src", "data", "where.ts"], "Ann", "taken"]
    good, bad = run(
        shop,
        case("src/app.ts:facts", {"user": "Ann", "count": 1}, equals(facts)),
        case("src/app.ts:fail"),
    )
    assert_all_pass([good])
    assert bad.detail.splitlines()[0] == "RangeError: far"
    assert [line.partition("(")[2] for line in bad.detail.splitlines()[1:]] == [
        "src/app.ts:13:9)"
    ]


@needs_esbuild
def test_mocks_reach_esm_commonjs_and_packages_for_one_case(shop):
    real = [3, 2, 3, 4, "real", "src"]
    spellings = [
        [
            "src/api.ts:price",
            "./api.price",
            "src/api.price",
            "@/api.price",
            "api.price",
            "src.api.price",
        ],
        ["old.rate"],
        ["new.get"],
        ["new:tax"],
        ["src/api.ts:Client.send"],
        ["src/legacy.cjs:default", "./legacy.stock"],
    ]
    cases = [
        case(
            "src/app.ts:all",
            [],
            equals([*real[:n], "fake", *real[n + 1 :]]),
            mocks=[returns(target, "fake")],
        )
        for n, targets in enumerate(spellings)
        for target in targets
    ]
    down = [
        case(
            "src/app.ts:safely",
            [],
            equals("down"),
            mocks=[raises(target, "Offline: down")],
        )
        for target in spellings[0]
    ]
    assert_all_pass(run(shop, *cases, *down, case("src/app.ts:all", [], equals(real))))


@needs_esbuild
def test_a_mock_reaches_a_destructured_require(folder):
    lend_esbuild(folder)
    folder.write("api.js", "exports.get = () => 'real';")
    folder.write(
        "app.js",
        "const { get } = require('./api'); module.exports = { f: () => get() };",
    )
    outcomes = run(
        folder,
        case("app.js:f", [], equals("fake"), mocks=[returns("./api.get", "fake")]),
        case("app.js:f", mocks=[returns("./api.got", 1)]),
        case("app.js:f", mocks=[returns("./nowhere.get", 1)]),
    )
    assert [each.status for each in outcomes] == ["pass", "error", "error"]
    assert (
        outcomes[1].reason
        == "the mock target `./api.got` was not found, or is not a function"
    )


@needs_esbuild
def test_javascript_written_for_a_bundler_runs(folder):
    lend_esbuild(folder)
    folder.write("lib/index.js", "export const one = 1;")
    folder.write("app.js", "import { one } from './lib'; export const f = () => one;")
    assert_all_pass(run(folder, case("app.js:f", [], equals(1))))


@needs_esbuild
def test_a_module_that_cannot_load_is_an_error(folder):
    lend_esbuild(folder)
    folder.write("bad.ts", "\n\nexport const f = (: number) => 1;")
    folder.write("throws.mjs", "throw new Error('no config');")
    assert verdicts(run(folder, case("bad.ts:f"), case("throws.mjs:f"))) == [
        ("error", 'cannot compile bad.ts:1: Unexpected ":"'),
        ("error", "importing throws.mjs raised Error: no config"),
    ]


def test_nan_from_a_yaml_suite_reaches_the_function(folder):
    folder.write(
        "app.mjs",
        "export const f = (a, b, c) => [Number.isNaN(a), b === -Infinity, c, a];",
    )
    text = """
scenarios:
- id: only
  target: {module: app.mjs, function: f}
  input: {args: [.nan, -.inf, "NaN"]}
  assertions: [{type: equals, expected: [true, true, "NaN", .nan]}]
"""
    with open_session(folder, parse_suite(text.encode(), "suite.yaml")) as session:
        assert_all_pass(ask(session, ["only"]))
