// Binding an object of arguments by name. JavaScript keeps parameter names only in a function's source.
import { unwrapped } from "./mocks.mjs";

const COMMENT = /\/\/.*|\/\*[^]*?\*\//;
const STRING = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`/;
const PATTERN = /\/(?<==\s*\/)(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/[\\\n])+\//; // a default: `(comma = /,/)`
const OTHER = /=>|\.\.\.|[\p{L}\w$]+|\S/u;
const TOKEN = new RegExp(`${COMMENT.source}|${STRING.source}|${PATTERN.source}|${OTHER.source}`, "gu");
const OPENERS = new Set("([{");
const CLOSERS = new Set(")]}");

/** The call's arguments. Named ones that are no parameter go last, as one object of options. */
export function bind(callee, args, kwargs = {}) {
  if (Array.isArray(args) && Object.keys(kwargs).length === 0) return args;
  const parameters = parametersOf(callee);
  const bound = Array.isArray(args) ? [...args] : (byName(parameters, args, []) ?? Object.values(args));
  return Object.keys(kwargs).length === 0 ? bound : (byName(parameters, kwargs, bound) ?? [...bound, kwargs]);
}

function byName(parameters, named, leading) {
  const bound = [...leading];
  for (const [key, value] of Object.entries(named)) {
    const plain = indexOfName(parameters, key);
    const pattern = parameters.findIndex(({ keys }) => keys?.includes(key));
    if (plain >= 0) bound[plain] = value;
    else if (pattern >= 0) bound[pattern] = { ...bound[pattern], [key]: value };
    else return null;
  }
  return bound;
}

function indexOfName(parameters, key) {
  const exact = parameters.findIndex(({ name }) => name === key);
  // Bundling turns `user` into `user2` where another module has a `user` of its own.
  const renamed = ({ name }) => name?.startsWith(key) && /^([2-9]|[1-9]\d+)$/.test(name.slice(key.length));
  return exact >= 0 ? exact : parameters.findIndex(renamed);
}

/** Each parameter, as `{name}` or, for `{ a, b }`, as `{keys}`. */
function parametersOf(callee) {
  const source = Function.prototype.toString.call(unwrapped(callee));
  const tokens = source.match(TOKEN).filter((token) => !/^\/[/*]/.test(token));
  const isClass = tokens[0] === "class" && tokens[1] !== "(";
  const open = isClass ? constructorAt(tokens) : tokens.findIndex((token) => token === "(" || token === "=>");
  if (open < 0) return isClass ? parametersOf(Object.getPrototypeOf(callee)) : [];
  if (tokens[open] === "=>") return [{ name: tokens[open - 1] }];
  return itemsFrom(tokens, open).map((item) =>
    item[0] === "{" ? { keys: itemsFrom(item, 0).map(([key]) => key) } : { name: item[0] },
  );
}

function constructorAt(tokens) {
  let depth = 0;
  return tokens.findIndex((token, at) => {
    const found = depth === 1 && token === "(" && tokens[at - 1] === "constructor";
    depth += OPENERS.has(token) - CLOSERS.has(token);
    return found;
  });
}

/** The tokens of each item between the bracket at `open` and its partner. */
function itemsFrom(tokens, open) {
  const items = [[]];
  let depth = 0;
  for (const token of tokens.slice(open + 1)) {
    depth += OPENERS.has(token) - CLOSERS.has(token);
    if (depth < 0) break;
    if (token === "," && depth === 0) items.push([]);
    else items.at(-1).push(token);
  }
  return items;
}
