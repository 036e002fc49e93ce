// esbuild reads only the nearest tsconfig.json. That may leave its files, with their
// `paths` and other options, to the configs in its `references`, as Vite's does.
import fs from "node:fs";
import path from "node:path";
import { runInNewContext } from "node:vm";

const BARE_SPECIFIER = /^[^./]/;
const GLOB_PART = /\*\*\/|\*+|[^\w/]/g;
const WILDCARDS = { "**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };

/** The referenced config that holds the file, if the nearest one does not. */
export function referencedConfig(file) {
  const nearest = nearestConfig(file);
  if (!nearest || holds(nearest, file)) return undefined;
  return referencesOf(nearest).find((config) => holds(config, file));
}

export function hasReferences(file) {
  const nearest = nearestConfig(file);
  return nearest !== undefined && referencesOf(nearest).length > 0;
}

/** Resolves an import by the `paths` of the referenced config that holds its folder. */
export function referencesPlugin(esbuild, options) {
  async function resolve({ path: specifier, resolveDir, kind }) {
    const tsconfig = resolveDir && referencedConfig(path.join(resolveDir, "index.ts"));
    if (!tsconfig) return undefined;
    // A build has one `tsconfig`, so we ask a second build, which has nothing to do.
    let found;
    const ask = (build) =>
      build.onStart(async () => {
        found = await build.resolve(specifier, { resolveDir, kind });
      });
    const plugins = [{ name: "ask", setup: ask }];
    await esbuild.build({ ...options, tsconfig, stdin: { contents: "" }, plugins });
    if (!path.isAbsolute(found.path)) return undefined;
    return { path: found.path, suffix: found.suffix };
  }
  return {
    name: "references",
    setup: (build) => build.onResolve({ filter: BARE_SPECIFIER }, resolve),
  };
}

function nearestConfig(file) {
  const folder = path.dirname(file);
  if (folder === file) return undefined;
  const config = path.join(folder, "tsconfig.json");
  return fs.existsSync(config) ? config : nearestConfig(folder);
}

function referencesOf(config) {
  return (read(config).references ?? [])
    .map((reference) => path.resolve(path.dirname(config), reference.path))
    .map((at) => (at.endsWith(".json") ? at : path.join(at, "tsconfig.json")))
    .filter((file) => fs.existsSync(file));
}

function holds(config, file) {
  const { files, include = files ? [] : ["."], exclude = [] } = read(config);
  const covers = (glob) => globPattern(path.dirname(config), glob).test(file);
  return files?.some(covers) || (include.some(covers) && !exclude.some(covers));
}

/** It matches what the glob names, and all that lies below. */
function globPattern(folder, glob) {
  const translate = (part) => WILDCARDS[part] ?? `\\${part}`;
  const source = path.resolve(folder, glob).replace(GLOB_PART, translate);
  return new RegExp(`^${source}(/|$)`);
}

const configs = new Map();

function read(config) {
  if (!configs.has(config)) configs.set(config, parse(config));
  return configs.get(config);
}

/** JSON with comments and trailing commas is a JavaScript expression. */
function parse(config) {
  try {
    return runInNewContext(`(${fs.readFileSync(config, "utf8")}\n)`) ?? {};
  } catch {
    return {}; // esbuild reports a broken one, with its line
  }
}
