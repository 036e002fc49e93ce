// What bundled code calls. A bundle cannot import our modules, so it is a global.
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";

const RUNTIME = 'globalThis[Symbol.for("evalharness")]';
// As in `./a.js`, `../a.js` and `/a.js`.
const PATH_SPECIFIER = /^\.?\.?\//;

const hooks = [];
Object.defineProperty(globalThis, Symbol.for("evalharness"), {
  value: { hooks, meta },
});

/** Source code that gives the file's `import.meta`, with its `require`. */
export function metaExpression(file) {
  return `${RUNTIME}.meta(${JSON.stringify(file)})`;
}

/** Source code that gives this function. */
export function hookExpression(hook) {
  hooks.push(hook);
  return `${RUNTIME}.hooks[${hooks.length - 1}]`;
}

function meta(file) {
  const require = createRequire(file);
  const url = pathToFileURL(file).href;
  const resolve = (specifier) => {
    if (PATH_SPECIFIER.test(specifier)) return new URL(specifier, url).href;
    return pathToFileURL(require.resolve(specifier)).href;
  };
  return { url, filename: file, dirname: path.dirname(file), resolve, require };
}
