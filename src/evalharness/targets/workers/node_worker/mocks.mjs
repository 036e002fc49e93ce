// Each function that a suite mocks is wrapped once, before anything copies it. The wrapper passes calls
// on, except while a case that mocks it is running.
import { findExport } from "./exports.mjs";
import { raisedByMocks } from "./facts.mjs";
import { Problem } from "./problems.mjs";

const { structuredClone } = globalThis;
const active = new Map();
const originals = new WeakMap();

export function prepareMocks(requests, unit) {
  return requests.map(({ target, value, raises }) => {
    if (unit.unmockable.has(target)) {
      throw new Problem("error", `the mock target \`${target}\` was not found, or is not a function`);
    }
    return { target, value, error: raises && makeError(raises, unit), called: false };
  });
}

export async function withMocks(mocks, work) {
  active.clear(); // a call that never settled has left its own
  for (const mock of mocks) active.set(mock.target, mock);
  try {
    return await work();
  } finally {
    active.clear();
  }
}

function makeError([name, message], unit) {
  const homes = [unit.target, ...unit.mocked, globalThis];
  const classes = homes.map((home) => findExport(Object(home), name.split(".").at(-1))?.value);
  const cls = classes.find((each) => each === Error || each?.prototype instanceof Error);
  try {
    if (cls) return Object.defineProperty(new cls(message), "message", { value: message });
  } catch {
    return Object.setPrototypeOf(new Error(message), cls.prototype); // it wants more than a message
  }
  return Object.assign(new Error(message), { name }); // errors are often told apart by name alone
}

function wrap(original, target, isAsync) {
  const respond = (mock) => {
    mock.called = true;
    if (mock.error) {
      raisedByMocks.add(mock.error);
      throw mock.error;
    }
    return structuredClone(mock.value);
  };
  const promises = isAsync || original[Symbol.toStringTag] === "AsyncFunction";
  const answer = promises ? async (mock) => respond(mock) : respond;
  const wrapper = new Proxy(original, {
    apply: (...call) => (active.has(target) ? answer(active.get(target)) : Reflect.apply(...call)),
    construct: (...call) =>
      active.has(target) ? Object(respond(active.get(target))) : Reflect.construct(...call),
  });
  originals.set(wrapper, unwrapped(original));
  return wrapper;
}

export function unwrapped(callee) {
  return originals.get(callee) ?? callee;
}

/**
 * Wrap the function at `members` in a module's exports. Returns the exports, or a copy where they are
 * read-only; undefined where there is no such function.
 */
export function intercept(exports, members, target) {
  // These return promises without being declared async.
  const isAsync = /^((globalThis|global|window)\.)?fetch$|\bpromises\b/.test(target);
  const change = (original) => wrap(original, target, isAsync);
  const isWhole = (value) => typeof value === "function" && ["default", value.name].includes(members[0]);
  return (
    changed(exports, members, change) ??
    changed(exports, ["default", ...members], change) ??
    (isWhole(exports?.default) ? changed(exports, ["default", ...members.slice(1)], change) : undefined) ??
    (isWhole(exports) ? changed(exports, members.slice(1), change) : undefined)
  );
}

function changed(value, [name, ...rest], change) {
  if (name === undefined) return typeof value === "function" ? change(value) : undefined;
  if (value?.[name] === undefined) {
    return value?.prototype && changed(value.prototype, [name, ...rest], change) && value;
  }
  const inner = changed(value[name], rest, change);
  if (inner === undefined) return undefined;
  if (inner === value[name] || Reflect.set(value, name, inner)) return value;
  if (Reflect.defineProperty(value, name, { value: inner })) return value;
  const replacement = { value: inner, enumerable: true, writable: true };
  return Object.defineProperties({}, { ...Object.getOwnPropertyDescriptors(value), [name]: replacement });
}
