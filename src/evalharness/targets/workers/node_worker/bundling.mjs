// Bundling a target with the project's own esbuild. That reads TypeScript, and lets us
// put a wrapper in the place of a mocked module, which Node's ES modules do not allow.
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";

import {
  bundlerImportsPlugin,
  importMetaEnv,
  nodeConditions,
} from "./bundler_imports.mjs";
import { Problem } from "./problems.mjs";
import { routingPlugin } from "./routing.mjs";
import { hookExpression, metaExpression } from "./runtime.mjs";
import {
  hasReferences,
  referencedConfig,
  referencesPlugin,
} from "./tsconfig_references.mjs";

const ROOT = process.cwd();
const SOURCE_FILE = /\.[cm]?[jt]sx?$/;
const TYPESCRIPT_OR_JSX = /\.([cm]?ts|[jt]sx)$/;
const USES_OWN_LOCATION = /import\.meta|__dirname|__filename|require\.resolve/;
const SHEBANG = /^\uFEFF?#!/;
const ENV_EXPRESSION = `${hookExpression(importMetaEnv)}()`;
const UNBUILT_REFERENCE =
  ". If a project in the `references` of tsconfig.json has it, build that first:" +
  ' setup = "npm exec --no -- tsc --build"';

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
    plugins: [
      bundlerImportsPlugin,
      sourcesPlugin(esbuild),
      routing,
      referencesPlugin(esbuild, OPTIONS),
    ],
  };
  const built = await esbuild.build(options).catch(throwAsProblem);
  return built.outputFiles[0].contents;
}

function throwAsProblem(failure) {
  if (!failure.errors?.length) throw failure;
  const lines = failure.errors.map(describe);
  const [{ location, text }] = failure.errors;
  let reason = `cannot compile ${lines[0]}`;
  if (location && text.startsWith("Could not resolve")) {
    if (hasReferences(path.resolve(ROOT, location.file))) reason += UNBUILT_REFERENCE;
  }
  throw new Problem("error", reason, {
    traceback: lines.slice(1).join("\n"),
    errors: [{ type: "BuildFailure", message: lines.join("\n") }],
  });
}

function describe({ location, text, pluginName }) {
  if (!location) return text;
  // The bundle sees such a file once it is compiled, and then its lines have moved.
  const hasMoved = !pluginName && referencedConfig(path.resolve(ROOT, location.file));
  return `${location.file}${hasMoved ? "" : `:${location.line}`}: ${text}`;
}

function sourcesPlugin(esbuild) {
  async function load({ path: file }) {
    const tsconfig = TYPESCRIPT_OR_JSX.test(file) && referencedConfig(file);
    if (tsconfig) {
      const { errors, outputFiles } = await compile(esbuild, file, tsconfig);
      if (!outputFiles) return { errors };
      // As TypeScript, or the re-export of a type would be an error.
      return { contents: withOwnMeta(outputFiles[0].text, file), loader: "ts" };
    }
    const source = fs.readFileSync(file, "utf8");
    if (!USES_OWN_LOCATION.test(source)) return undefined;
    return { contents: withOwnMeta(source, file), loader: "default" };
  }
  return {
    name: "sources",
    setup: (build) => build.onLoad({ filter: SOURCE_FILE, namespace: "file" }, load),
  };
}

/** One file as JavaScript, by a config that the bundle's own build would not read. */
function compile(esbuild, file, tsconfig) {
  const options = {
    ...OPTIONS,
    bundle: false,
    format: undefined, // it stays an ES module, or CommonJS
    entryPoints: [file],
    outdir: path.dirname(file), // for the source map's paths: nothing is written
    sourcemap: "inline",
    tsconfig,
  };
  return esbuild.build(options).catch((failure) => failure); // it has `errors` too
}

/** Gives the file its own `import.meta` and `__dirname`, and not the bundle's. */
function withOwnMeta(source, file) {
  const meta = `{ ...${metaExpression(file)}, env: ${ENV_EXPRESSION} }`;
  // It shares the first line, so that line numbers stay. A shebang cannot follow it.
  return `var __ownMeta = ${meta};${source.replace(SHEBANG, "//")}`;
}

/** A project's file need not declare its kind, so esbuild tells by its source. */
async function isCommonJs(esbuild, file) {
  const options = { ...OPTIONS, bundle: false, entryPoints: [file], metafile: true };
  const { metafile } = await esbuild.build(options);
  const [input] = Object.values(metafile.inputs);
  return input.format === "cjs";
}
