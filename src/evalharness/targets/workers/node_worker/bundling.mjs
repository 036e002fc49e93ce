// Bundling a target with the project's own esbuild. That reads TypeScript, and lets us
// put a wrapper in the place of a mocked module, which Node's ES modules do not allow.
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { bundlerImportsPlugin, nodeConditions } from "./bundler_imports.mjs";
import { Problem } from "./problems.mjs";
import { routingPlugin } from "./routing.mjs";
import { metaExpression } from "./runtime.mjs";

const ROOT = process.cwd();
const SOURCE_FILE = /\.[cm]?[jt]sx?$/;
const USES_OWN_LOCATION = /import\.meta|__dirname|__filename|require\.resolve/;
const SHEBANG = /^\uFEFF?#!/;

const OPTIONS = {
  absWorkingDir: ROOT,
  bundle: true,
  write: false,
  platform: "node",
  format: "esm",
  target: `node${process.versions.node}`,
  conditions: nodeConditions(), // with these two, packages resolve as they do in Node
  mainFields: ["main"],
  keepNames: true,
  logLevel: "silent",
};

export function findEsbuild(file) {
  try {
    return createRequire(file)("esbuild");
  } catch {
    return undefined;
  }
}

/** `files` are by role. `mocks` are `{target, choices}`, the likeliest choice first. */
export async function importBundled(esbuild, files, mocks) {
  const routing = routingPlugin(mocks, files.target, (file) =>
    isCommonJs(esbuild, file),
  );
  const prefix = path.join(os.tmpdir(), "evalharness-bundle-");
  const folder = fs.realpathSync(fs.mkdtempSync(prefix));
  const outfile = path.join(folder, "bundle.mjs");
  try {
    const bundle = await build(esbuild, files, outfile, routing.plugin);
    fs.writeFileSync(outfile, bundle);
    const modules = await import(pathToFileURL(outfile));
    return { mocked: routing.mocked, unmockable: routing.unmockable, ...modules };
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

async function build(esbuild, files, outfile, routing) {
  const entryLines = Object.entries(files).map(
    ([role, file]) => `export * as ${role} from ${JSON.stringify(file)};`,
  );
  const options = {
    ...OPTIONS,
    stdin: { contents: entryLines.join("\n"), resolveDir: ROOT },
    outfile,
    sourcemap: "inline",
    sourcesContent: false,
    banner: { js: `const { require } = ${metaExpression(files.target)};` },
    define: {
      "import.meta": "__ownMeta",
      __dirname: "__ownMeta.dirname",
      __filename: "__ownMeta.filename",
      "require.resolve": "__ownMeta.require.resolve",
    },
    plugins: [bundlerImportsPlugin, ownLocationsPlugin, routing],
  };
  const built = await esbuild.build(options).catch(throwAsProblem);
  return built.outputFiles[0].contents;
}

function throwAsProblem(failure) {
  if (!failure.errors?.length) throw failure;
  const lines = failure.errors.map(({ location, text }) => {
    if (!location) return text;
    return `${location.file}:${location.line}: ${text}`;
  });
  throw new Problem("error", `cannot compile ${lines[0]}`, {
    traceback: lines.slice(1).join("\n"),
    errors: [{ type: "BuildFailure", message: lines.join("\n") }],
  });
}

/** Gives each file its own `import.meta` and `__dirname`, and not the bundle's. */
const ownLocationsPlugin = {
  name: "own-locations",
  setup(build) {
    build.onLoad({ filter: SOURCE_FILE, namespace: "file" }, withOwnLocation);
  },
};

function withOwnLocation({ path: file }) {
  const source = fs.readFileSync(file, "utf8");
  if (!USES_OWN_LOCATION.test(source)) return undefined;
  // It shares the first line, so that line numbers stay. A shebang cannot follow it.
  const declaration = `var __ownMeta = ${metaExpression(file)};`;
  return { contents: declaration + source.replace(SHEBANG, "//"), loader: "default" };
}

/** A project's file need not declare its kind, so esbuild tells by its source. */
async function isCommonJs(esbuild, file) {
  const options = { ...OPTIONS, bundle: false, entryPoints: [file], metafile: true };
  const { metafile } = await esbuild.build(options);
  const [input] = Object.values(metafile.inputs);
  return input.format === "cjs";
}
