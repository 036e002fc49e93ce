// Binding an object of arguments by name. JavaScript keeps parameter names only in a
// function's source.
import { unwrapped } from "./mocks.mjs";

const COMMENT = /\/\/.*|\/\*[^]*?\*\//;
const STRING = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`/;
// A regular expression that is a parameter's default, as in `(comma = /,/)`.
const REGEXP = /\/(?<==\s*\/)(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/[\\\n])+\//;
const WORD_OR_SIGN = /=>|\.\.\.|[\p{L}\w$]+|\S/u;
const TOKEN_KINDS = [COMMENT, STRING, REGEXP, WORD_OR_SIGN];
const TOKEN = new RegExp(TOKEN_KINDS.map((kind) => kind.source).join("|"), "gu");
const COMMENT_START = /^\/[/*]/;
// What a bundler adds to a name that another module has too: the 2 of `user2`.
const BUNDLER_SUFFIX = /^([2-9]|[1-9]\d+)$/;
const OPENERS = new Set("([{");
const CLOSERS = new Set(")]}");

/** The call's arguments. Named ones that fit no parameter go last, as one object. */
export function bind(callee, args, kwargs = {}) {
  const hasKwargs = Object.keys(kwargs).length > 0;
  if (Array.isArray(args) && !hasKwargs) return args;
  const parameters = parametersOf(callee);
  let bound = args;
  if (!Array.isArray(args)) {
    bound = bindByName(parameters, args, []) ?? Object.values(args);
  }
  if (!hasKwargs) return bound;
  return bindByName(parameters, kwargs, bound) ?? [...bound, kwargs];
}

/** `leading` with the named values in their places, or null if one has no place. */
function bindByName(parameters, named, leading) {
  const bound = [...leading];
  for (const [key, value] of Object.entries(named)) {
    const own = indexOfName(parameters, key);
    if (own >= 0) {
      bound[own] = value;
      continue;
    }
    const destructured = parameters.findIndex(({ keys }) => keys?.includes(key));
    if (destructured < 0) return null;
    bound[destructured] = { ...bound[destructured], [key]: value };
  }
  return bound;
}

function indexOfName(parameters, key) {
  const exact = parameters.findIndex(({ name }) => name === key);
  if (exact >= 0) return exact;
  return parameters.findIndex(({ name }) => isRenamed(name, key));
}

function isRenamed(name, original) {
  if (!name?.startsWith(original)) return false;
  return BUNDLER_SUFFIX.test(name.slice(original.length));
}

/** Each parameter, as `{name}` or, for `{ a, b }`, as `{keys}`. */
function parametersOf(callee) {
  const source = Function.prototype.toString.call(unwrapped(callee));
  const tokens = source.match(TOKEN).filter((token) => !COMMENT_START.test(token));
  const isClass = tokens[0] === "class" && tokens[1] !== "("; // not a method `class()`
  if (isClass) {
    const open = constructorAt(tokens);
    if (open < 0) return parametersOf(Object.getPrototypeOf(callee)); // inherited
    return itemsFrom(tokens, open).map(asParameter);
  }
  const open = tokens.findIndex((token) => token === "(" || token === "=>");
  if (open < 0) return [];
  if (tokens[open] === "=>") return [{ name: tokens[open - 1] }]; // `text => …`
  return itemsFrom(tokens, open).map(asParameter);
}

function asParameter(tokens) {
  if (tokens[0] !== "{") return { name: tokens[0] };
  return { keys: itemsFrom(tokens, 0).map(([key]) => key) };
}

/** The index of the bracket that opens the parameters of a class's own constructor. */
function constructorAt(tokens) {
  let depth = 0;
  for (const [index, token] of tokens.entries()) {
    const opensConstructor = token === "(" && tokens[index - 1] === "constructor";
    if (opensConstructor && depth === 1) return index;
    depth += depthChange(token);
  }
  return -1;
}

/** The tokens of each item between the bracket at `open` and its partner. */
function itemsFrom(tokens, open) {
  const items = [[]];
  let depth = 0;
  for (const token of tokens.slice(open + 1)) {
    depth += depthChange(token);
    if (depth < 0) break;
    if (token === "," && depth === 0) items.push([]);
    else items.at(-1).push(token);
  }
  return items;
}

function depthChange(token) {
  if (OPENERS.has(token)) return 1;
  if (CLOSERS.has(token)) return -1;
  return 0;
}
