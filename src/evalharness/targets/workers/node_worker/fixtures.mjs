// Setting a case's fixtures up, and tearing them down.
import { findExport, namesIn } from "./exports.mjs";
import { Problem } from "./problems.mjs";

/** Set the named fixtures up in order, do the work, and tear them down in reverse. */
export async function withFixtures(module, [name, ...others], work) {
  if (name === undefined) return work();
  const fixture = findExport(module, name)?.value;
  if (typeof fixture !== "function") {
    throw new Problem("error", `the fixture \`${name}\` is not exported`, {
      missing: name,
      known: namesIn(module),
    });
  }
  const tearDown = await setUp(fixture).catch((error) => {
    throw Problem.from(error, "error", `the fixture \`${name}\` raised`);
  });
  try {
    return await withFixtures(module, others, work);
  } finally {
    await tearDown().catch((error) => {
      throw Problem.from(error, "fail", `tearing down the fixture \`${name}\` raised`);
    });
  }
}

/** Start the fixture, and return what ends it. */
async function setUp(fixture) {
  const made = await fixture();
  const isGenerator = typeof made?.next === "function";
  if (isGenerator) {
    await made.next();
    return async () => made.next();
  }
  if (typeof made === "function") return async () => made();
  return async () => {};
}
