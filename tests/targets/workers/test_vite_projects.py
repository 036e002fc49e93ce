"""TypeScript with project references, and code that reads `import.meta.env`."""

import pytest

from tests.sessions import (
    assert_all_pass,
    case,
    lend_esbuild,
    needs_esbuild,
    returns,
    run,
)
from tests.support import equals

pytestmark = needs_esbuild

CONFIG = """
    {
      // As Vite's template has it.
      "files": [],
      "references": [{"path": "./tsconfig.node.json"}, {"path": "./tsconfig.app.json"}],
    }
"""


def paths_to(target):
    return {"compilerOptions": {"paths": {"@/*": [target]}}}


@pytest.fixture
def app(folder):
    lend_esbuild(folder)
    folder.write("tsconfig.json", CONFIG)
    tools = {"include": ["*.config.ts"], **paths_to("./tools/*")}
    folder.write("tsconfig.node.json", tools)
    folder.write("base.json", paths_to("./src/*"))
    folder.write(
        "tsconfig.app.json",
        {
            "extends": "./base.json",
            "include": ["src"],
            "compilerOptions": {"experimentalDecorators": True},
        },
    )
    folder.write("tools/word.ts", "export const word = () => 'of the tools';")
    folder.write("src/word.ts", "export const word = () => 'of the app';")
    folder.write("src/types.ts", "export type Word = string;")
    return folder


def test_each_file_follows_the_config_that_holds_it(app):
    app.write("lib/tsconfig.json", paths_to("./own/*"))
    app.write("lib/own/word.ts", "export const word = () => 'of the library';")
    app.write("lib/index.ts", "export { word } from '@/word';")
    app.write("src/prompt.md", "Be brief.")
    app.write(
        "src/app.ts",
        """
        import { word } from "@/word";
        import prompt from "@/prompt.md?raw";
        import { word as other } from "../lib";
        export { Word } from "./types";
        let given: unknown;
        const note = (_: unknown, key: unknown) => { given = key; };
        class Tool { @note call() {} }
        export const f = () => [word(), other(), prompt, given, Tool.name];
        export function fail(): never {
          throw new RangeError(import.meta.url.slice(-10));
        }
        """,
    )
    rest = ["of the library", "Be brief.", "call", "Tool"]
    mocks = [returns("@/word.word", "mocked")]
    *good, bad = run(
        app,
        case("src/app.ts:f", [], equals(["of the app", *rest])),
        case("src/app.ts:f", [], equals(["mocked", *rest]), mocks=mocks),
        case("src/app.ts:fail"),
    )
    assert_all_pass(good)
    assert bad.detail.startswith("RangeError: src/app.ts\n")
    assert "(src/app.ts:10:9)" in bad.detail


def test_what_cannot_be_compiled_names_its_cause(app):
    app.write("src/bad.ts", "type A = 1;\n\nexport const f = (: number) => 1;")
    app.write("node_modules/core/package.json", {"main": "dist/index.js"})
    app.write("src/unbuilt.ts", "type A = 1;\n\nexport { f } from 'core';")
    bad, unbuilt = run(app, case("src/bad.ts:f"), case("src/unbuilt.ts:f"))
    assert bad.reason == 'cannot compile src/bad.ts:3: Unexpected ":"'
    assert unbuilt.reason.startswith("cannot compile src/unbuilt.ts: Could not")
    assert "`references` of tsconfig.json" in unbuilt.reason
    assert "tsc --build" in unbuilt.reason


@pytest.mark.parametrize("file", ["app.ts", "app.mjs"])
def test_import_meta_env_holds_the_variables(folder, monkeypatch, file):
    lend_esbuild(folder)
    monkeypatch.setenv("VITE_MODEL", "small")
    monkeypatch.setenv("MODE", "staging")
    folder.write(
        file,
        """
        export function f() {
          const { DEV, MODE } = import.meta.env;
          return [import.meta.env.VITE_MODEL, MODE, DEV];
        }
        export const lacking = () => import.meta.env.VITE_API_KEY.trim();
        """,
    )
    good, lacking = run(
        folder,
        case(f"{file}:f", [], equals(["small", "staging", True])),
        case(f"{file}:lacking"),
    )
    assert_all_pass([good])
    assert "VITE_API_KEY" in lacking.hint


def test_a_plain_module_that_reads_it_needs_esbuild(folder, monkeypatch):
    monkeypatch.delenv("NODE_PATH", raising=False)
    folder.write("settings.mjs", "export const isServer = import.meta.env.SSR;")
    folder.write(
        "app.mjs",
        "import { isServer } from './settings.mjs'; export const f = () => isServer;",
    )
    [outcome] = run(folder, case("app.mjs:f"))
    assert outcome.reason.startswith("`import.meta.env` needs esbuild")
    lend_esbuild(folder)
    assert_all_pass(run(folder, case("app.mjs:f", [], equals(True))))
