// The esbuild plugin that sends each import to its place: a mocked module to a wrapper,
// an installed package to Node, and the rest into the bundle.
import fs from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { intercept } from "./mocks.mjs";
import { hookExpression } from "./runtime.mjs";

const ROOT = process.cwd();
const REAL = "evalharness-real:"; // a module itself, not its wrapper
const NATIVE = "evalharness-native:"; // left for Node to load
const OUR_REQUEST = "ours"; // marks our own calls of `resolve`, which come back to us
const NODE_CAN_LOAD = /\.([cm]?js|node)$/;
const ANY_PATH = /./;
const quote = JSON.stringify;

/**
 * `{plugin, mocked, unmockable}`. As the bundle runs, `mocked` gets the exports of each
 * mocked module, and `unmockable` each target that is no function there.
 */
export function routingPlugin(mocks, importer, isCommonJs) {
  const mocked = [];
  const unmockable = new Set();
  let mocksByFile; // a promise, since esbuild resolves nothing before the build starts

  function applyMocks(original, fileMocks) {
    mocked.push(original);
    let exports = original;
    for (const { target, members } of fileMocks) {
      const wrapped = intercept(exports, members, target);
      if (wrapped === undefined) unmockable.add(target);
      else exports = wrapped;
    }
    return exports;
  }

  async function routeImport(build, { path: specifier, resolveDir, kind, pluginData }) {
    if (pluginData === OUR_REQUEST || isBuiltin(specifier)) return undefined;
    if (specifier.startsWith(NATIVE)) {
      return { path: specifier.slice(NATIVE.length), external: true };
    }
    if (specifier.startsWith(REAL)) return routeFile(specifier.slice(REAL.length));
    const file = await resolve(build, specifier, resolveDir, kind);
    mocksByFile ??= locateMocks(build, mocks, path.dirname(importer));
    if ((await mocksByFile).has(file)) return { path: file, namespace: "mocked" };
    return isInstalled(file) ? routeFile(file) : undefined;
  }

  async function loadWrapper({ path: file }) {
    const fileMocks = (await mocksByFile).get(file);
    const hook = hookExpression((original) => applyMocks(original, fileMocks));
    const isEsModule = isInstalled(file)
      ? isDeclaredEsModule(file)
      : !(await isCommonJs(file));
    if (isEsModule) return { contents: esWrapper(file, hook, fileMocks) };
    return { contents: `module.exports = ${hook}(require(${quote(REAL + file)}));` };
  }

  function setup(build) {
    build.onResolve({ filter: ANY_PATH }, (request) => routeImport(build, request));
    build.onLoad({ filter: ANY_PATH, namespace: "commonjs" }, loadThroughRequire);
    build.onLoad({ filter: ANY_PATH, namespace: "mocked" }, loadWrapper);
    build.onLoad({ filter: ANY_PATH, namespace: "file" }, openInNode);
  }

  return { plugin: { name: "routing", setup }, mocked, unmockable };
}

/** esbuild reads in a process of its own, unseen by sides/startup/reads.cjs. */
function openInNode({ path: file }) {
  fs.closeSync(fs.openSync(file));
}

async function resolve(build, specifier, resolveDir, kind) {
  const options = { resolveDir, kind, pluginData: OUR_REQUEST };
  const resolved = await build.resolve(specifier, options);
  return resolved.path;
}

function routeFile(file) {
  if (!isInstalled(file)) return { path: file };
  if (isDeclaredEsModule(file)) {
    return { path: pathToFileURL(file).href, external: true };
  }
  return { path: file, namespace: "commonjs" };
}

/** So that named imports work even where Node cannot list a package's exports. */
function loadThroughRequire({ path: file }) {
  return { contents: `module.exports = require(${quote(NATIVE + file)});` };
}

/** The mocks by the file that holds them. A mock's first choice to resolve counts. */
async function locateMocks(build, mocks, folder) {
  const byFile = new Map();
  for (const { target, choices } of mocks) {
    for (const { specifier, members } of choices) {
      const files = await filesFor(build, specifier, folder);
      for (const file of files) {
        if (!byFile.has(file)) byFile.set(file, []);
        byFile.get(file).push({ target, members });
      }
      if (files.size > 0) break;
    }
  }
  return byFile;
}

/** A package may have one file for `import` and one for `require`. */
async function filesFor(build, specifier, folder) {
  const files = await Promise.all([
    resolve(build, specifier, folder, "import-statement"),
    resolve(build, specifier, folder, "require-call"),
  ]);
  return new Set(files.filter((file) => path.isAbsolute(file)));
}

/** Source that exports all that the file does, with the mocked names replaced. */
function esWrapper(file, hook, fileMocks) {
  const real = quote(REAL + file);
  const lines = [
    `import * as real from ${real};`,
    `export * from ${real};`,
    `const hooked = ${hook}(real);`,
  ];
  const mockedNames = fileMocks.map(({ members }) => members[0]);
  const names = [...new Set(["default", ...mockedNames])]; // `*` leaves out `default`
  for (const [index, name] of names.entries()) {
    lines.push(`const v${index} = hooked[${quote(name)}];`);
    lines.push(`export { v${index} as ${quote(name)} };`);
  }
  return lines.join("\n");
}

function isInstalled(file) {
  if (!NODE_CAN_LOAD.test(file)) return false;
  const folders = path.relative(ROOT, file).split(path.sep);
  return folders.includes("node_modules");
}

/** For an installed file: by its suffix, or else by the nearest package.json. */
function isDeclaredEsModule(file) {
  if (!file.endsWith(".js")) return file.endsWith(".mjs");
  let folder = path.dirname(file);
  while (path.basename(folder) !== "node_modules") {
    const manifest = path.join(folder, "package.json");
    if (fs.existsSync(manifest)) return createRequire(file)(manifest).type === "module";
    folder = path.dirname(folder);
  }
  return false;
}
