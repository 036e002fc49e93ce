// Bundling a target with the project's own esbuild. That reads TypeScript, and lets us put a wrapper in
// the place of a mocked module, which Node's ES modules do not allow. Installed packages stay outside.
import fs from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { intercept } from "./mocks.mjs";
import { Problem } from "./problems.mjs";

const ROOT = process.cwd();
const REAL = "evalharness-real:"; // a module itself, not its wrapper
const NATIVE = "evalharness-native:"; // left for Node to load
const quote = JSON.stringify;

// What bundled code calls.
const runtime = {
  hooks: [],
  meta(file) {
    const require = createRequire(file);
    const url = pathToFileURL(file).href;
    const resolve = (name) =>
      new URL(/^\.?\.?\//.test(name) ? name : pathToFileURL(require.resolve(name)), url).href;
    return { url, filename: file, dirname: path.dirname(file), resolve, require };
  },
};
const RUNTIME = 'globalThis[Symbol.for("evalharness")]';
Object.defineProperty(globalThis, Symbol.for("evalharness"), { value: runtime });

const OPTIONS = {
  absWorkingDir: ROOT,
  bundle: true,
  write: false,
  platform: "node",
  format: "esm",
  target: `node${process.versions.node}`,
  conditions: [], // with these two, packages resolve as they do in Node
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

/** `mocks` are `{target, choices}`, where the first choice that resolves counts. */
export async function importBundled(esbuild, files, mocks) {
  const unit = { mocked: [], unmockable: new Set() };
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "evalharness-bundle-")));
  const outfile = path.join(folder, "bundle.mjs");
  const entry = Object.entries(files).map(([role, file]) => `export * as ${role} from ${quote(file)};`);
  try {
    const built = await esbuild
      .build({
        ...OPTIONS,
        stdin: { contents: entry.join("\n"), resolveDir: ROOT },
        outfile,
        sourcemap: "inline",
        sourcesContent: false,
        banner: { js: `const { require } = ${RUNTIME}.meta(${quote(files.target)});` },
        define: {
          "import.meta": "__ownMeta",
          __dirname: "__ownMeta.dirname",
          __filename: "__ownMeta.filename",
          "require.resolve": "__ownMeta.require.resolve",
        },
        plugins: [ownLocations, routing(esbuild, files.target, mocks, unit)],
      })
      .catch(explainBuild);
    fs.writeFileSync(outfile, built.outputFiles[0].contents);
    return { ...unit, ...(await import(pathToFileURL(outfile))) };
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

function explainBuild(failure) {
  if (!failure.errors?.length) throw failure;
  const lines = failure.errors.map(({ location: at, text }) =>
    at ? `${at.file}:${at.line}: ${text}` : text,
  );
  throw new Problem("error", `cannot compile ${lines[0]}`, {
    traceback: lines.slice(1).join("\n"),
    errors: [{ type: "BuildFailure", message: lines.join("\n") }],
  });
}

/** Gives each file its own `import.meta` and `__dirname`, which would otherwise be the bundle's. */
const ownLocations = {
  name: "own-locations",
  setup(build) {
    build.onLoad({ filter: /\.[cm]?[jt]sx?$/, namespace: "file" }, ({ path: file }) => {
      const source = fs.readFileSync(file, "utf8");
      if (!/import\.meta|__dirname|__filename|require\.resolve/.test(source)) return undefined;
      const declaration = `var __ownMeta = ${RUNTIME}.meta(${quote(file)});`;
      return { contents: declaration + source.replace(/^\uFEFF?#!/, "//"), loader: "default" };
    });
  },
};

/** Sends each import to a wrapper, to Node, or into the bundle. */
function routing(esbuild, importer, mocks, unit) {
  return {
    name: "routing",
    setup(build) {
      const resolve = async (specifier, resolveDir, kind) =>
        (await build.resolve(specifier, { resolveDir, kind, pluginData: "ours" })).path;
      let mockedFiles;

      build.onResolve({ filter: /./ }, async ({ path: specifier, resolveDir, kind, pluginData }) => {
        if (pluginData === "ours" || isBuiltin(specifier)) return undefined;
        if (specifier.startsWith(NATIVE)) return { path: specifier.slice(NATIVE.length), external: true };
        if (specifier.startsWith(REAL)) return route(specifier.slice(REAL.length));
        const file = await resolve(specifier, resolveDir, kind);
        mockedFiles ??= locate(mocks, path.dirname(importer), resolve);
        if ((await mockedFiles).has(file)) return { path: file, namespace: "mocked" };
        return isInstalled(file) ? route(file) : undefined;
      });
      // Through `require`, so that named imports work even where Node cannot list a package's exports.
      build.onLoad({ filter: /./, namespace: "commonjs" }, ({ path: file }) => ({
        contents: `module.exports = require(${quote(NATIVE + file)});`,
      }));
      build.onLoad({ filter: /./, namespace: "mocked" }, async ({ path: file }) => ({
        contents: wrapper(file, await isEsModule(esbuild, file), (await mockedFiles).get(file), unit),
      }));
    },
  };
}

function route(file) {
  if (!isInstalled(file)) return { path: file };
  if (isDeclaredEsModule(file)) return { path: pathToFileURL(file).href, external: true };
  return { path: file, namespace: "commonjs" };
}

/** The mocks by the file that holds them. A package may have one file for `import` and one for `require`. */
async function locate(mocks, folder, resolve) {
  const byFile = new Map();
  for (const { target, choices } of mocks) {
    for (const { specifier, members } of choices) {
      const kinds = ["import-statement", "require-call"];
      const files = await Promise.all(kinds.map((kind) => resolve(specifier, folder, kind)));
      const found = new Set(files.filter((file) => path.isAbsolute(file)));
      for (const file of found) byFile.set(file, [...(byFile.get(file) ?? []), { target, members }]);
      if (found.size > 0) break;
    }
  }
  return byFile;
}

function wrapper(file, isEsm, mocks, unit) {
  const hook = runtime.hooks.push((original) => {
    unit.mocked.push(original);
    return mocks.reduce((exports, { target, members }) => {
      const changed = intercept(exports, members, target);
      if (changed === undefined) unit.unmockable.add(target);
      return changed ?? exports;
    }, original);
  });
  const [apply, real] = [`${RUNTIME}.hooks[${hook - 1}]`, quote(REAL + file)];
  if (!isEsm) return `module.exports = ${apply}(require(${real}));`;
  const names = [...new Set(["default", ...mocks.map(({ members }) => members[0])])];
  return [
    `import * as real from ${real}; export * from ${real}; const hooked = ${apply}(real);`,
    ...names.map((name, n) => `const v${n} = hooked[${quote(name)}]; export { v${n} as ${quote(name)} };`),
  ].join("\n");
}

function isInstalled(file) {
  return /\.([cm]?js|node)$/.test(file) && path.relative(ROOT, file).split(path.sep).includes("node_modules");
}

async function isEsModule(esbuild, file) {
  if (isInstalled(file)) return isDeclaredEsModule(file);
  const { metafile } = await esbuild.build({
    ...OPTIONS,
    bundle: false,
    entryPoints: [file],
    metafile: true,
  });
  return Object.values(metafile.inputs)[0].format !== "cjs";
}

function isDeclaredEsModule(file) {
  if (!file.endsWith(".js")) return file.endsWith(".mjs");
  for (
    let folder = path.dirname(file);
    path.basename(folder) !== "node_modules";
    folder = path.dirname(folder)
  ) {
    const manifest = path.join(folder, "package.json");
    if (fs.existsSync(manifest)) return createRequire(file)(manifest).type === "module";
  }
  return false;
}
