// Each function that a suite mocks is wrapped once, before anything copies it. The
// wrapper passes calls on, except while a case that mocks it is running.
import { findExport } from "./exports.mjs";
import { raisedByMocks } from "./facts.mjs";
import { Problem } from "./problems.mjs";

// The targets that return promises without being declared async: `fs.promises.stat`.
const RETURNS_A_PROMISE = /^((globalThis|global|window)\.)?fetch$|\bpromises\b/;

const { structuredClone } = globalThis; // taken now, since a case may mock it
const activeMocks = new Map(); // by target
const originals = new WeakMap(); // by wrapper

export function prepareMocks(requests, unit) {
  return requests.map(({ target, value, raises }) => {
    if (unit.unmockable.has(target)) {
      throw new Problem(
        "error",
        `the mock target \`${target}\` was not found, or is not a function`,
      );
    }
    const error = raises ? makeError(raises, unit) : undefined;
    return { target, value, error, called: false };
  });
}

export async function withMocks(mocks, work) {
  activeMocks.clear(); // a call that never settled has left its own
  for (const mock of mocks) activeMocks.set(mock.target, mock);
  try {
    return await work();
  } finally {
    activeMocks.clear();
  }
}

export function unwrapped(callee) {
  return originals.get(callee) ?? callee;
}

/**
 * Wrap the function at `members` in a module's exports. Returns the exports, or a copy
 * where they are read-only; undefined where there is no such function.
 */
export function intercept(exports, members, target) {
  const [first, ...rest] = members;
  const paths = [members, ["default", ...members]];
  // The first member may name a function that is the module's whole export.
  if (isFunctionNamed(exports?.default, first)) paths.push(["default", ...rest]);
  if (isFunctionNamed(exports, first)) paths.push(rest);
  for (const path of paths) {
    const wrapped = wrapAt(exports, path, target);
    if (wrapped !== undefined) return wrapped;
  }
  return undefined;
}

function isFunctionNamed(value, name) {
  return typeof value === "function" && (name === "default" || name === value.name);
}

/** The value, or a copy, with the function at `path` wrapped. Else undefined. */
function wrapAt(value, path, target) {
  if (path.length === 0) {
    return typeof value === "function" ? wrap(value, target) : undefined;
  }
  const [name, ...rest] = path;
  if (value?.[name] === undefined) {
    // `Client.send` may mean a method of the class's instances.
    const isMethod = value?.prototype && wrapAt(value.prototype, path, target);
    return isMethod ? value : undefined;
  }
  const member = wrapAt(value[name], rest, target);
  if (member === undefined) return undefined;
  return withMember(value, name, member);
}

/** The holder with that member, or a copy where the holder is read-only. */
function withMember(holder, name, member) {
  if (holder[name] === member) return holder;
  if (Reflect.set(holder, name, member)) return holder;
  if (Reflect.defineProperty(holder, name, { value: member })) return holder;
  const descriptors = {
    ...Object.getOwnPropertyDescriptors(holder),
    [name]: { value: member, enumerable: true, writable: true },
  };
  return Object.defineProperties({}, descriptors);
}

function wrap(original, target) {
  const isAsync =
    RETURNS_A_PROMISE.test(target) || original[Symbol.toStringTag] === "AsyncFunction";
  const wrapper = new Proxy(original, {
    apply(...call) {
      const mock = activeMocks.get(target);
      if (!mock) return Reflect.apply(...call);
      return isAsync ? respondAsync(mock) : respond(mock);
    },
    construct(...call) {
      const mock = activeMocks.get(target);
      if (!mock) return Reflect.construct(...call);
      return Object(respond(mock)); // `new` must give an object
    },
  });
  originals.set(wrapper, unwrapped(original));
  return wrapper;
}

function respond(mock) {
  mock.called = true;
  if (mock.error) {
    raisedByMocks.add(mock.error);
    throw mock.error;
  }
  return structuredClone(mock.value);
}

async function respondAsync(mock) {
  return respond(mock);
}

function makeError([name, message], unit) {
  const cls = findErrorClass(name, unit);
  // Errors are often told apart by name alone.
  if (!cls) return Object.assign(new Error(message), { name });
  try {
    return Object.defineProperty(new cls(message), "message", { value: message });
  } catch {
    // Its constructor wants more than a message.
    return Object.setPrototypeOf(new Error(message), cls.prototype);
  }
}

function findErrorClass(name, unit) {
  const bareName = name.split(".").at(-1);
  for (const scope of [unit.target, ...unit.mocked, globalThis]) {
    const value = findExport(Object(scope), bareName)?.value;
    if (value === Error || value?.prototype instanceof Error) return value;
  }
  return undefined;
}
