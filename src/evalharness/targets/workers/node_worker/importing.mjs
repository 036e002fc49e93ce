// Importing a target: by Node itself where that is enough, else through a bundle.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { findEsbuild, importBundled } from "./bundling.mjs";
import { choicesFor, interceptInNode, isInProject } from "./mock_targets.mjs";
import { Problem } from "./problems.mjs";

const ROOT = process.cwd();
const PLAIN_JAVASCRIPT = /\.[cm]?js$/;
// What Node says of source that is written for a bundler, such as `import "./api"`.
const NEEDS_A_BUNDLER =
  /ERR_(MODULE_NOT_FOUND|UNKNOWN_FILE_EXTENSION|UNSUPPORTED_DIR_IMPORT)|^SyntaxError/;
const FIRST_FRAME = /^ +at .*?(file:.*):\d+:\d+\)?$/m;

let mockedInNode; // the targets that are globals, or in Node's own modules

/**
 * `{target, fixtures, mocked, unmockable}`: those two modules, the mocked modules, and
 * the targets of the mocks that cannot work.
 */
export async function importUnit({ module, fixtures, mocks, all_mocks: allMocks }) {
  mockedInNode ??= new Set(allMocks.filter(interceptInNode));
  const files = { target: path.resolve(ROOT, module) };
  if (fixtures) files.fixtures = path.resolve(ROOT, fixtures);
  const mockedInModules = mocks.filter(
    (target) => isInProject(target, files.target) || !mockedInNode.has(target),
  );
  const isPlain = Object.values(files).every((file) => PLAIN_JAVASCRIPT.test(file));
  const isForVite = readsMetaEnv(files.target) && findEsbuild(files.target);
  if (isPlain && !isForVite && mockedInModules.length === 0) {
    try {
      return await importPlain(files);
    } catch (error) {
      const lackedEnv = isForLackOfMetaEnv(error);
      if (!lackedEnv && !NEEDS_A_BUNDLER.test(error?.code ?? error?.name)) throw error;
      if (!findEsbuild(files.target)) {
        throw lackedEnv ? noEsbuildProblem("`import.meta.env`") : error;
      }
    }
  }
  const esbuild = findEsbuild(files.target);
  if (!esbuild) {
    const [mock] = mockedInModules;
    throw noEsbuildProblem(mock ? `the mock of \`${mock}\`` : "TypeScript or JSX");
  }
  const bundledMocks = mockedInModules.map((target) => ({
    target,
    choices: choicesFor(target, files.target),
  }));
  return importBundled(esbuild, files, bundledMocks);
}

async function importPlain(files) {
  const unit = { mocked: [], unmockable: new Set() };
  for (const [role, file] of Object.entries(files)) {
    unit[role] = await import(pathToFileURL(file));
  }
  return unit;
}

function readsMetaEnv(file) {
  return fs.existsSync(file) && fs.readFileSync(file).includes("import.meta.env");
}

/** Node has no `import.meta.env`, and does not say which value was undefined. */
function isForLackOfMetaEnv(error) {
  const url = error instanceof TypeError && FIRST_FRAME.exec(error.stack)?.[1];
  return Boolean(url) && readsMetaEnv(fileURLToPath(url));
}

function noEsbuildProblem(need) {
  const remedy = "run `npm install --save-dev esbuild`";
  return new Problem("error", `${need} needs esbuild in the project: ${remedy}`);
}
