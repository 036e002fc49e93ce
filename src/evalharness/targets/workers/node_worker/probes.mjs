// What only the live value can tell: a property, its class, its truth, a custom check.
import { classNames, errorType, formOf, keyText, kindOf } from "./forms.mjs";
import { summary } from "./problems.mjs";

const ABSENT = Symbol("absent");
const REASON_LENGTH = 2000;

/** What assertions see beside `throws`: `type`, `message`, and the error's own properties. */
export function viewOfError(error, { type, message }) {
  const source = typeof error === "object" && error !== null ? error : {};
  // A method may read private fields, which the view lacks.
  const member = (name) =>
    typeof source[name] === "function" && name !== "constructor" ? source[name].bind(source) : source[name];
  return new Proxy(
    { type, message },
    {
      get: (own, name) =>
        Object.hasOwn(own, name) ? own[name] : name === "toJSON" ? () => own : member(name),
      has: (own, name) => name in own || name in source,
      getPrototypeOf: () => Object.getPrototypeOf(source),
    },
  );
}

export async function answerAll(probes, result) {
  const answers = probes.map(() => null);
  // Checks go last, since one could change the value.
  for (const [key, answer] of [
    ["path", look],
    ["check", check],
  ]) {
    for (const [index, probe] of probes.entries()) {
      try {
        if (probe?.[key]) answers[index] = await answer(probe, result);
      } catch (error) {
        answers[index] = { error: summary(error), raised: error };
      }
    }
  }
  return answers;
}

async function check(probe, result) {
  // As a constant, so that `result = 5` is an error and not a pass.
  const evaluate = new Function(`const result = arguments[0]; return [${probe.check}\n];`);
  const [value, ...others] = evaluate(result);
  if (others.length > 0) throw new TypeError("it gives several values: join them with `&&`");
  if (typeof value === "function") throw new TypeError("it gives a function, which is always true: call it");
  const [passed, reason] = verdictIn(await value);
  const answer = { truth: Boolean(passed) };
  if (typeof reason === "string") answer.reason = reason.slice(0, REASON_LENGTH);
  if (typeof passed === "number" || typeof passed?.score === "number") answer.number = true;
  return answer;
}

/** What to test for truth, and why. A verdict in an object would always be true. */
function verdictIn(value) {
  if (typeof value !== "object" || value === null) return [value];
  if (Array.isArray(value) && value.length === 2) {
    const [passed, reason] = value;
    const isTruth = typeof passed === "boolean" || (typeof passed === "number" && passed % 1 !== 0);
    if (isTruth && typeof (reason ?? "") === "string") return value;
  }
  const key = ["pass", "passed"].find((name) => name in value && typeof value[name] !== "function");
  return key ? [value[key], value.reason ?? value.message] : [value];
}

function look({ path, want }, result) {
  let value = result;
  for (const [depth, step] of path.entries()) {
    const next = stepInto(value, step);
    if (next === ABSENT) return { absent: depth, value: formOf(value) };
    value = next;
  }
  const answer = path.length > 0 ? { value: formOf(value) } : {};
  if (want === "truth") answer.truth = Boolean(value);
  if (want === "type") {
    answer.kind = kindOf(value);
    answer.classes = classNames(value).filter((name) => name !== "Object"); // even a number inherits from it
  }
  return answer;
}

function stepInto(value, step) {
  if (value === null || value === undefined) return ABSENT;
  if (value instanceof Map) {
    for (const [key, item] of value) if (keyText(key) === String(step)) return item;
  }
  const holder = Object(value);
  const key = Number(step) < 0 && typeof value.at === "function" ? value.length + Number(step) : step;
  if (!(key in holder)) return value instanceof Error && key === "type" ? errorType(value) : ABSENT;
  const found = holder[key];
  // An inherited method is not data: `toString` and `constructor` are absent from `{}`.
  return typeof found === "function" && !Object.hasOwn(holder, key) ? ABSENT : found;
}
