// Finding what a mock's target names: a global, or a member of some module.
import { statSync } from "node:fs";
import { createRequire, isBuiltin, syncBuiltinESMExports } from "node:module";
import path from "node:path";

import { intercept } from "./mocks.mjs";

const ROOT = process.cwd();
const SUFFIXES = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"];
const JAVASCRIPT_SUFFIX = /\.[cm]?jsx?$/;
// As in `src/api.ts:client.send` and `node:fs:readFileSync`.
const EXPLICIT_TARGET = /^(?<specifier>(?:node:)?[^:]+):(?<members>[^:]+)$/;
// A dot that may end a module's name: both in `./api.client.send` but the first.
const MEMBER_DOT = /(?<=[^./])\.(?=[^/]+$)/g;

/** Wrap a global, or a function of Node's own modules. Returns whether it is one. */
export function interceptInNode(target) {
  let inModule;
  const builtin = readingsOf(target).find(({ specifier }) => isBuiltin(specifier));
  if (builtin) {
    const exports = createRequire(import.meta.url)(builtin.specifier);
    inModule = intercept(exports, builtin.members, target);
  }
  syncBuiltinESMExports();
  const members = target.replace(/^window\./, "").split(".");
  const inGlobals = intercept(globalThis, members, target);
  return Boolean(inGlobals ?? inModule);
}

export function isInProject(target, importer) {
  const [firstName] = target.split(".");
  if (firstName in globalThis) return false;
  return readingsOf(target).some(({ specifier }) => findFile(specifier, importer));
}

/** Where the function may be: in a file, a package, or the module under test. */
export function choicesFor(target, importer) {
  const readings = readingsOf(target);
  const inFiles = [];
  for (const { specifier, members } of readings) {
    const file = findFile(specifier, importer);
    if (file) inFiles.push({ specifier: file, members });
  }
  const inImporter = { specifier: importer, members: target.split(".") };
  return [...inFiles, ...readings, inImporter];
}

/** Each way to read the target as `{specifier, members}`, the longest module first. */
function readingsOf(target) {
  const explicit = EXPLICIT_TARGET.exec(target)?.groups;
  if (explicit && explicit.specifier !== "node") {
    return [{ specifier: explicit.specifier, members: explicit.members.split(".") }];
  }
  const readings = [];
  for (const { index } of target.matchAll(MEMBER_DOT)) {
    const members = target.slice(index + 1).split(".");
    readings.unshift({ specifier: target.slice(0, index), members });
  }
  return readings;
}

function findFile(specifier, importer) {
  const folders = [ROOT, path.join(ROOT, "src")];
  if (specifier.startsWith(".")) folders.unshift(path.dirname(importer));
  else folders.push(path.dirname(importer));
  const names = fileNamesFor(specifier);
  for (const folder of folders) {
    for (const name of names) {
      const file = path.resolve(folder, name);
      if (SUFFIXES.includes(path.extname(file)) && isFile(file)) return file;
    }
  }
  return undefined;
}

function fileNamesFor(specifier) {
  // TypeScript imports `api.ts` as `api.js`.
  const stems = [specifier, specifier.replace(JAVASCRIPT_SUFFIX, "")];
  if (!specifier.includes("/")) stems.push(specifier.replaceAll(".", "/"));
  const names = [specifier];
  for (const stem of stems) {
    for (const suffix of SUFFIXES) names.push(stem + suffix, `${stem}/index${suffix}`);
  }
  return names;
}

function isFile(file) {
  try {
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
