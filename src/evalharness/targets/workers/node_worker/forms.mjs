// The JSON form of any JavaScript value. ../values.py reads the tags.
import { isUtf8 } from "node:buffer";

import { contentsOf } from "./responses.mjs";

export const MAX_ITEMS = 1_000_000;
const MAX_CHARACTERS = 4_000_000;
const MAX_DEPTH = 100;
const MAX_DIGITS = 4200; // Python will not read an integer of more than 4,300

const TOO_LARGE = { $: "large" };
const opaque = (text) => ({ $: "opaque", v: text });

export function formOf(value) {
  if (value === undefined) return { $: "undefined" };
  try {
    return new FormBuilder().form(value);
  } catch (error) {
    if (error === TOO_LARGE) return TOO_LARGE;
    throw error;
  }
}

/** The names of the value's class and its bases, its own first. */
export function classNames(value) {
  if (value === null || value === undefined) return [];
  const names = [];
  let prototype = Object.getPrototypeOf(value);
  while (prototype) {
    if (Object.hasOwn(prototype, "constructor")) {
      names.push(String(prototype.constructor.name));
    }
    prototype = Object.getPrototypeOf(prototype);
  }
  return names;
}

export function errorType(error) {
  // A subclass that sets no name of its own is still called "Error".
  if (typeof error?.name === "string" && error.name !== "Error") return error.name;
  return classNames(error)[0] ?? typeof error;
}

/** The JSON type of the value's form, without making the form of a container. */
export function kindOf(original) {
  const value = simplified(original);
  if (value === null) return "null";
  if (Array.isArray(value) || value instanceof Set) return "array";
  return typeof value === "bigint" ? "number" : typeof value;
}

/** A Map's key as JSON holds it. */
export function keyText(key) {
  if (typeof key === "string") return key;
  let form = formOf(key);
  if (form?.$ === "hidden") return "{}";
  if (form?.$) form = form.v ?? form.$;
  return typeof form === "string" ? form : JSON.stringify(form);
}

/** The plainer value that stands for this one, or itself. */
function simplified(value) {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Uint8Array || value instanceof ArrayBuffer) {
    return bytesAsText(Buffer.from(value));
  }
  if (ArrayBuffer.isView(value)) return Array.from(value);
  if (value instanceof Date && Number.isNaN(value.getTime())) return "Invalid Date";
  if (value instanceof Number || value instanceof String || value instanceof Boolean) {
    return value.valueOf();
  }
  if (typeof value.toJSON === "function") return value.toJSON();
  return contentsOf(value) ?? value;
}

/** UTF-8, with `\xff` for each byte that is not, as in Python. */
function bytesAsText(bytes) {
  if (isUtf8(bytes) || bytes.length > MAX_CHARACTERS) return bytes.toString();
  let text = "";
  let start = 0;
  while (start < bytes.length) {
    const isCharacter = (size) => isUtf8(bytes.subarray(start, start + size));
    const size = [1, 2, 3, 4].find(isCharacter);
    if (size) {
      text += bytes.toString("utf8", start, start + size);
      start += size;
    } else {
      text += `\\x${bytes[start].toString(16)}`;
      start += 1;
    }
  }
  return text;
}

/** Makes the form of one value, within the limits on its size. */
class FormBuilder {
  #itemsLeft = MAX_ITEMS;
  #charactersLeft = MAX_CHARACTERS;
  #parents = new Set();

  form(original) {
    if (this.#parents.has(original)) return opaque("<cycle>");
    const value = simplified(original);
    this.#itemsLeft -= 1;
    if (typeof value === "string") this.#charactersLeft -= value.length;
    if (this.#itemsLeft < 0 || this.#charactersLeft < 0) throw TOO_LARGE;
    if (typeof value !== "object" || value === null) return scalar(value);
    if (this.#parents.size >= MAX_DEPTH) throw TOO_LARGE;
    this.#parents.add(original);
    const form = this.#compound(value);
    this.#parents.delete(original);
    return form;
  }

  #compound(value) {
    if (Array.isArray(value)) return this.#list(value);
    if (value instanceof Set) return { $: "set", v: this.#list(value) };
    if (value instanceof Map) {
      const entries = Array.from(value, ([key, item]) => [keyText(key), item]);
      return this.#mapping(entries);
    }
    if (value instanceof Error) {
      const fields = { type: errorType(value), message: value.message };
      return this.#mapping(Object.entries(fields));
    }
    if (value instanceof RegExp) return opaque(String(value));
    const entries = Object.entries(value);
    if (entries.length === 0) {
      // A promise or an iterator must not pass for an empty object.
      const tag = value[Symbol.toStringTag];
      if (tag) return opaque(`<${tag}>`);
      // Nor must an instance, which may have private fields.
      if (classNames(value).length > 1) return { $: "hidden" };
    }
    return this.#mapping(entries);
  }

  #list(items) {
    return Array.from(items, (item) => this.form(item));
  }

  #mapping(entries) {
    const pairs = entries
      .filter(([, item]) => item !== undefined)
      .map(([key, item]) => [key, this.form(item)]);
    for (const [key] of pairs) this.#charactersLeft -= key.length;
    const looksTagged = pairs.some(([key]) => key === "$");
    if (looksTagged) return { $: "object", v: pairs };
    return Object.fromEntries(pairs);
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
