// The JSON form of any JavaScript value. ../values.py reads the tags.
import { isUtf8 } from "node:buffer";

export const MAX_ITEMS = 1_000_000;
const MAX_CHARACTERS = 4_000_000;
const MAX_DEPTH = 100;
const MAX_DIGITS = 4200;

const TOO_LARGE = { $: "large" };
const opaque = (text) => ({ $: "opaque", v: text });

export function formOf(value) {
  try {
    return value === undefined ? { $: "undefined" } : new Former().form(value);
  } catch (error) {
    if (error === TOO_LARGE) return TOO_LARGE;
    throw error;
  }
}

export function classNames(value) {
  const names = [];
  for (let at = value ?? null; at !== null && (at = Object.getPrototypeOf(at));) {
    if (Object.hasOwn(at, "constructor")) names.push(String(at.constructor.name));
  }
  return names;
}

/** A subclass that sets no name of its own is still called "Error". */
export function errorType(error) {
  const named = typeof error?.name === "string" && error.name !== "Error";
  return named ? error.name : (classNames(error)[0] ?? typeof error);
}

/** The JSON type of the value's form, without making the form of a container. */
export function kindOf(original) {
  const value = simplified(original);
  if (value === null) return "null";
  if (Array.isArray(value) || value instanceof Set) return "array";
  return typeof value === "bigint" ? "number" : typeof value;
}

export function keyText(key) {
  if (typeof key === "string") return key;
  const form = formOf(key);
  if (form?.$ === "hidden") return "{}";
  const bare = form?.$ ? (form.v ?? form.$) : form;
  return typeof bare === "string" ? bare : JSON.stringify(bare);
}

/** The plainer value that stands for this one, or itself. */
function simplified(value) {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Uint8Array || value instanceof ArrayBuffer) return bytesAsText(Buffer.from(value));
  if (ArrayBuffer.isView(value)) return Array.from(value);
  if (value instanceof Date && Number.isNaN(value.getTime())) return "Invalid Date";
  if (value instanceof Number || value instanceof String || value instanceof Boolean) return value.valueOf();
  return typeof value.toJSON === "function" ? value.toJSON() : value;
}

/** UTF-8, with `\xff` for each byte that is not, as in Python. */
function bytesAsText(bytes) {
  if (isUtf8(bytes) || bytes.length > MAX_CHARACTERS) return bytes.toString();
  let text = "";
  for (let at = 0; at < bytes.length;) {
    const size = [1, 2, 3, 4].find((each) => isUtf8(bytes.subarray(at, at + each)));
    text += size ? bytes.toString("utf8", at, at + size) : `\\x${bytes[at].toString(16)}`;
    at += size ?? 1;
  }
  return text;
}

class Former {
  #items = MAX_ITEMS;
  #characters = MAX_CHARACTERS;
  #parents = new Set();

  form(original) {
    if (this.#parents.has(original)) return opaque("<cycle>");
    const value = simplified(original);
    if (typeof value === "string") this.#characters -= value.length;
    if (--this.#items < 0 || this.#characters < 0) throw TOO_LARGE;
    if (typeof value !== "object" || value === null) return scalar(value);
    if (this.#parents.size >= MAX_DEPTH) throw TOO_LARGE;
    this.#parents.add(original);
    const form = this.#compound(value);
    this.#parents.delete(original);
    return form;
  }

  #compound(value) {
    if (Array.isArray(value)) return Array.from(value, (item) => this.form(item));
    if (value instanceof Set) return { $: "set", v: Array.from(value, (item) => this.form(item)) };
    if (value instanceof Map) return this.#mapping(Array.from(value, ([key, item]) => [keyText(key), item]));
    if (value instanceof Error)
      return this.#mapping([
        ["type", errorType(value)],
        ["message", value.message],
      ]);
    if (value instanceof RegExp) return opaque(String(value));
    const entries = Object.entries(value);
    // A promise or an iterator must not pass for an empty object.
    if (entries.length === 0 && value[Symbol.toStringTag]) return opaque(`<${value[Symbol.toStringTag]}>`);
    const isInstance = classNames(value).length > 1; // it may have private fields
    if (entries.length === 0 && isInstance) return { $: "hidden" };
    return this.#mapping(entries);
  }

  #mapping(entries) {
    const pairs = entries
      .filter(([, item]) => item !== undefined)
      .map(([key, item]) => [key, this.form(item)]);
    for (const [key] of pairs) this.#characters -= key.length;
    return pairs.some(([key]) => key === "$") ? { $: "object", v: pairs } : Object.fromEntries(pairs);
  }
}

function scalar(value) {
  switch (typeof value) {
    case "number":
      return Number.isFinite(value) ? value : opaque(String(value));
    case "bigint":
      if (String(value).length > MAX_DIGITS) throw TOO_LARGE;
      return { $: "integer", v: String(value) };
    case "function":
      return opaque(`<function ${value.name}>`);
    case "symbol":
      return opaque(value.toString());
    default:
      return value ?? null;
  }
}
