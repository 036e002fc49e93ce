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
import { readIfResponse } from "./responses.mjs";

const units = new Map();
// Taken now, since a case may mock the clock.
const now = performance.now.bind(performance);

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
  const names = request.fixtures ?? [];
  return withFixtures(unit.fixtures, names, () => runWithMocks(unit, request));
}

async function runWithMocks(unit, request) {
  const mocks = prepareMocks(request.mocks ?? [], unit);
  const reply = await withMocks(mocks, () => callAndRead(unit.target, request));
  if (request.mocks) reply.called = mocks.map((mock) => mock.called);
  return reply;
}

/** Reading the value runs the project's code too: a getter, say. */
async function callAndRead(module, request) {
  const reply = {};
  let result, text;
  const started = now();
  try {
    [result, text] = await call(module, request);
  } catch (error) {
    if (error instanceof Problem) throw error;
    reply.raised = describe(error);
    reply.errors = factsOf(error);
    result = viewOfError(error, reply.raised);
  }
  reply.milliseconds = now() - started;
  try {
    reply.value = formOf(result);
  } catch (error) {
    throw Problem.from(error, "fail", "reading the returned value raised");
  }
  if (text !== undefined) reply.text = formOf(text);
  if (request.probes) reply.answers = await answerAll(request.probes, result);
  for (const answer of reply.answers ?? []) {
    if (!answer || !("raised" in answer)) continue;
    reply.errors ??= factsOf(answer.raised);
    delete answer.raised;
  }
  return reply;
}

/**
 * The result and, if it is a stream of text chunks, their whole text.
 * They come in a list, or an instance with a `then` would be awaited.
 */
async function call(module, request) {
  const { owner, value } = findTarget(module, request);
  if (typeof value !== "function") {
    throw new Problem("fail", `\`${request.function}\` is not a function or a class`);
  }
  const args = bind(value, request.args, request.kwargs);
  if (request.construct || isClass(value)) return [new value(...args)];
  const result = await Reflect.apply(value, owner, args);
  await readIfResponse(result);
  if (!isStream(result)) return [result];
  const items = await collect(result);
  return [items, joined(items)];
}

/** Only a class has a `prototype` that cannot be replaced. */
function isClass(value) {
  return Object.getOwnPropertyDescriptor(value, "prototype")?.writable === false;
}

/** `{owner, value}`, where the owner is the call's `this`. */
function findTarget(module, request) {
  const [first, ...steps] = request.function.split(".");
  let found = findExport(module, first);
  if (!found) throw missingProblem(`\`${first}\` is not exported`, first, module);
  for (const step of steps) found = findMember(found.value, step, request);
  return found;
}

function findMember(holder, name, request) {
  const needsInstance =
    typeof holder === "function" && (request.init || !isStatic(holder, name));
  const owner = needsInstance ? construct(holder, request.init ?? []) : holder;
  if (!(name in Object(owner))) {
    throw missingProblem(`\`${request.function}\` is not defined`, name, owner);
  }
  const value = owner[name];
  const isGetter = needsInstance && typeof value !== "function";
  if (isGetter) return { owner, value: () => value };
  return { owner, value };
}

function isStatic(cls, name) {
  if (!(name in Function.prototype)) return name in cls;
  // Every function has an `apply`, a `call` and a `name`. A target never means those.
  return typeof cls[name] === "function" && cls[name] !== Function.prototype[name];
}

function construct(cls, init) {
  try {
    return new cls(...bind(cls, init));
  } catch (error) {
    throw Problem.from(error, "fail", `constructing ${cls.name} raised`);
  }
}

function missingProblem(reason, name, holder) {
  return new Problem("fail", reason, { missing: name, known: namesIn(holder) });
}

async function collect(stream) {
  const items = [];
  for await (const item of stream) {
    items.push(item);
    if (items.length > MAX_ITEMS) {
      const reason = `yielded more than ${MAX_ITEMS.toLocaleString("en-US")} items`;
      throw new Problem("fail", reason, { cause: "raised", error: "too many items" });
    }
  }
  return items;
}

function joined(items) {
  const chunks = items.filter((item) => item != null); // less deltas with no text
  if (chunks.every((chunk) => typeof chunk === "string")) return chunks.join("");
  if (chunks.every((chunk) => chunk instanceof Uint8Array)) return Buffer.concat(chunks);
  return undefined;
}

/** Not all that can be iterated: an SDK's page of results would fetch the next. */
function isStream(value) {
  if (Object.prototype.toString.call(value) === "[object ReadableStream]") return true;
  if (typeof value?.next !== "function") return false;
  return Boolean(value[Symbol.iterator] || value[Symbol.asyncIterator]);
}
