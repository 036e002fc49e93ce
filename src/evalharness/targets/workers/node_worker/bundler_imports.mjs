// What source that is written for Next.js or Vite expects of its bundler.
import fs from "node:fs";
import { parseArgs } from "node:util";

// A word of NODE_OPTIONS. Double quotes let it hold spaces.
const OPTION_WORD = /(?:[^\s"]|"[^"]*")+/g;

// What Vite itself puts in `import.meta.env`, as it does for code that runs in tests.
const VITE_ENV = { MODE: "test", DEV: true, PROD: false, SSR: true, BASE_URL: "/" };

/** It reads through to `process.env`, which notices a look-up of an unset variable. */
export function importMetaEnv() {
  function get(env, name) {
    if (!Object.hasOwn(VITE_ENV, name)) return env[name];
    return { ...VITE_ENV, ...env }[name]; // a copy, since it is no fault if unset
  }
  return new Proxy(process.env, { get });
}

export const bundlerImportsPlugin = {
  name: "bundler-imports",
  setup(build) {
    // It only marks a module. Next.js supplies it, so it may not even be installed.
    build.onResolve({ filter: /^server-only$/ }, ({ path }) => ({
      path,
      namespace: "marker",
    }));
    build.onLoad({ filter: /./, namespace: "marker" }, () => ({ contents: "" }));
    build.onLoad({ filter: /./, namespace: "file" }, asRawText);
  },
};

/** As in `import prompt from "./prompt.md?raw"`. */
function asRawText({ path: file, suffix }) {
  if (suffix !== "?raw") return undefined;
  return { contents: fs.readFileSync(file), loader: "text" };
}

/** The export conditions that Node was given, which the bundle must follow too. */
export function nodeConditions() {
  const words = process.env.NODE_OPTIONS?.match(OPTION_WORD) ?? [];
  const { values } = parseArgs({
    args: words.map((word) => word.replaceAll('"', "")),
    options: { conditions: { type: "string", short: "C", multiple: true } },
    strict: false,
  });
  return values.conditions ?? [];
}
