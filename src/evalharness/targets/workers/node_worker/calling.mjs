// Loading a module, and running one case on it.
import { findExport, namesIn } from "./exports.mjs";
import { factsOf } from "./facts.mjs";
import { withFixtures } from "./fixtures.mjs";
import { formOf, MAX_ITEMS } from "./forms.mjs";
import { importUnit } from "./importing.mjs";
import { prepareMocks, withMocks } from "./mocks.mjs";
import { bind } from "./parameters.mjs";
import { answerAll, viewOfError } from "./probes.mjs";
import { describe, Problem } from "./problems.mjs";

const units = new Map();

export async function load({ unit, load: wanted }) {
  try {
    units.set(unit, await importUnit(wanted));
  } catch (error) {
    const files = [wanted.module, wanted.fixtures].filter(Boolean).join(" and ");
    throw Problem.from(error, "error", `importing ${files} raised`);
  }
  return {};
}

export async function runCase(request) {
  const unit = units.get(request.unit);
  return withFixtures(unit.fixtures, request.fixtures ?? [], () => observe(unit, request));
}

async function observe(unit, request) {
  const mocks = prepareMocks(request.mocks ?? [], unit);
  const reply = await withMocks(mocks, () => examine(unit.target, request));
  if (request.mocks) reply.called = mocks.map((mock) => mock.called);
  return reply;
}

/** Call the target and read its value, which runs the project's code too: a getter, say. */
async function examine(module, request) {
  const reply = {};
  let result;
  try {
    [result] = await call(module, request);
  } catch (error) {
    if (error instanceof Problem) throw error;
    reply.raised = describe(error);
    reply.errors = factsOf(error);
    result = viewOfError(error, reply.raised);
  }
  try {
    reply.value = formOf(result);
  } catch (error) {
    throw Problem.from(error, "fail", "reading the returned value raised");
  }
  if (request.probes) reply.answers = await answerAll(request.probes, result);
  for (const answer of reply.answers ?? []) {
    if (!answer || !("raised" in answer)) continue;
    reply.errors ??= factsOf(answer.raised);
    delete answer.raised;
  }
  return reply;
}

/** The result comes in a list, or an instance that has a `then` method would be awaited. */
async function call(module, request) {
  const { owner, value } = findTarget(module, request);
  if (typeof value !== "function")
    throw new Problem("fail", `\`${request.function}\` is not a function or a class`);
  const args = bind(value, request.args, request.kwargs);
  if (request.construct || isClass(value)) return [new value(...args)];
  return [await listed(await Reflect.apply(value, owner, args))];
}

function isClass(value) {
  return Object.getOwnPropertyDescriptor(value, "prototype")?.writable === false;
}

function findTarget(module, request) {
  const [first, ...steps] = request.function.split(".");
  let found = findExport(module, first);
  if (!found) throw missing(`\`${first}\` is not exported`, first, module);
  for (const step of steps) {
    const isMember = typeof found.value === "function" && (request.init || !isStatic(found.value, step));
    const owner = isMember ? construct(found.value, request.init ?? []) : found.value;
    if (!(step in Object(owner))) throw missing(`\`${request.function}\` is not defined`, step, owner);
    const value = owner[step];
    found = { owner, value: isMember && typeof value !== "function" ? () => value : value }; // a getter
  }
  return found;
}

/** Every function has an `apply`, a `call`, a `name` and a `toString`. A target never means those. */
function isStatic(cls, name) {
  if (!(name in Function.prototype)) return name in cls;
  return typeof cls[name] === "function" && cls[name] !== Function.prototype[name];
}

function construct(cls, init) {
  try {
    return new cls(...bind(cls, init));
  } catch (error) {
    throw Problem.from(error, "fail", `constructing ${cls.name} raised`);
  }
}

function missing(reason, name, holder) {
  return new Problem("fail", reason, { missing: name, known: namesIn(holder) });
}

async function listed(result) {
  if (typeof result?.next !== "function" || !(result[Symbol.iterator] || result[Symbol.asyncIterator])) {
    return result;
  }
  const items = [];
  for await (const item of result) {
    if (items.push(item) > MAX_ITEMS) {
      const reason = `yielded more than ${MAX_ITEMS.toLocaleString("en-US")} items`;
      throw new Problem("fail", reason, { cause: "raised", error: "too many items" });
    }
  }
  return items;
}
