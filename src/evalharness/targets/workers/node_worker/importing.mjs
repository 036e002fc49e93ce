// Importing a target: by Node itself where that is enough, else through a bundle.
import { statSync } from "node:fs";
import { createRequire, isBuiltin, syncBuiltinESMExports } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { findEsbuild, importBundled } from "./bundling.mjs";
import { intercept } from "./mocks.mjs";
import { Problem } from "./problems.mjs";

const ROOT = process.cwd();
const SUFFIXES = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"];
// What Node says of source that is written for a bundler, as with an import that has no suffix.
const FOR_A_BUNDLER = /ERR_(MODULE_NOT_FOUND|UNKNOWN_FILE_EXTENSION|UNSUPPORTED_DIR_IMPORT)|^SyntaxError/;

let inNode; // the mocks of globals and of Node's own modules

/** `{target, fixtures, mocked, unmockable}`: two modules, the mocked ones, and the mocks that cannot work. */
export async function importUnit({ module, fixtures, mocks, all_mocks: allMocks }) {
  inNode ??= new Set(allMocks.filter(interceptInNode));
  const files = {
    target: path.resolve(ROOT, module),
    ...(fixtures && { fixtures: path.resolve(ROOT, fixtures) }),
  };
  const inModules = mocks.filter((target) => isInProject(target, files.target) || !inNode.has(target));
  const esbuild = () => findEsbuild(files.target);
  if (inModules.length === 0 && Object.values(files).every((file) => /\.[cm]?js$/.test(file))) {
    try {
      return await importPlain(files);
    } catch (error) {
      if (!FOR_A_BUNDLER.test(error?.code ?? error?.name) || !esbuild()) throw error;
    }
  }
  if (!esbuild()) {
    const need = inModules.length > 0 ? `the mock of \`${inModules[0]}\`` : "TypeScript or JSX";
    throw new Problem(
      "error",
      `${need} needs esbuild in the project: run \`npm install --save-dev esbuild\``,
    );
  }
  const wanted = inModules.map((target) => ({ target, choices: choicesFor(target, files.target) }));
  return importBundled(esbuild(), files, wanted);
}

async function importPlain(files) {
  const unit = { mocked: [], unmockable: new Set() };
  for (const [role, file] of Object.entries(files)) unit[role] = await import(pathToFileURL(file));
  return unit;
}

/** Each way to read a mock's target as a module and the members within it, the longest module first. */
function readings(target) {
  const explicit = /^((?:node:)?[^:]+):([^:]+)$/.exec(target);
  if (explicit && explicit[1] !== "node")
    return [{ specifier: explicit[1], members: explicit[2].split(".") }];
  const dots = Array.from(target.matchAll(/(?<=[^./])\.(?=[^/]+$)/g), (match) => match.index);
  return dots
    .reverse()
    .map((at) => ({ specifier: target.slice(0, at), members: target.slice(at + 1).split(".") }));
}

function isInProject(target, importer) {
  const isNodes = target.split(".")[0] in globalThis;
  return !isNodes && readings(target).some(({ specifier }) => findFile(specifier, importer));
}

/** Where the mocked function may be: in a file, in a package, or at last in the target's own module. */
function choicesFor(target, importer) {
  const all = readings(target);
  const inFiles = all.map(({ specifier, members }) => ({
    specifier: findFile(specifier, importer),
    members,
  }));
  return [
    ...inFiles.filter((each) => each.specifier),
    ...all,
    { specifier: importer, members: target.split(".") },
  ];
}

function findFile(specifier, importer) {
  const folders = [ROOT, path.join(ROOT, "src")];
  folders[specifier.startsWith(".") ? "unshift" : "push"](path.dirname(importer));
  const stems = [specifier, specifier.replace(/\.[cm]?jsx?$/, "")];
  if (!specifier.includes("/")) stems.push(specifier.replaceAll(".", "/"));
  const names = stems.flatMap((stem) =>
    SUFFIXES.flatMap((suffix) => [stem + suffix, `${stem}/index${suffix}`]),
  );
  const files = folders.flatMap((folder) => [specifier, ...names].map((name) => path.resolve(folder, name)));
  return files.find((file) => SUFFIXES.includes(path.extname(file)) && isFile(file));
}

function isFile(file) {
  try {
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Wrap a global, or a function of one of Node's own modules. Returns whether the target is one. */
function interceptInNode(target) {
  const builtin = readings(target).find(({ specifier }) => isBuiltin(specifier));
  const inModule =
    builtin && intercept(createRequire(import.meta.url)(builtin.specifier), builtin.members, target);
  syncBuiltinESMExports();
  return Boolean(intercept(globalThis, target.replace(/^window\./, "").split("."), target) ?? inModule);
}
