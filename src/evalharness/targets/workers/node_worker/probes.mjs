// What only the live value can tell: a property, its class, its truth, a custom check.
import { classNames, errorType, formOf, keyText, kindOf } from "./forms.mjs";
import { summary } from "./problems.mjs";
import { contentsOf } from "./responses.mjs";

const ABSENT = Symbol("absent");
const REASON_LENGTH = 2000;

/** What assertions see of an error: `type`, `message`, and its own properties. */
export function viewOfError(error, { type, message }) {
  const source = isObject(error) ? error : {};
  const get = (own, name) => {
    if (Object.hasOwn(own, name)) return own[name];
    if (name === "toJSON") return () => own;
    const member = source[name];
    const isMethod = typeof member === "function" && name !== "constructor";
    // A method may read private fields, which the view lacks.
    return isMethod ? member.bind(source) : member;
  };
  const has = (own, name) => name in own || name in source;
  const getPrototypeOf = () => Object.getPrototypeOf(source);
  return new Proxy({ type, message }, { get, has, getPrototypeOf });
}

export async function answerAll(probes, result) {
  const answers = probes.map(() => null);
  // Checks go last, since one could change the value.
  const stages = [
    ["path", lookAtPath],
    ["check", runCheck],
  ];
  for (const [key, answer] of stages) {
    for (const [index, probe] of probes.entries()) {
      if (!probe?.[key]) continue;
      try {
        answers[index] = await answer(probe, result);
      } catch (error) {
        answers[index] = { error: summary(error), raised: error };
      }
    }
  }
  return answers;
}

async function runCheck(probe, result) {
  // As a constant, so that `result = 5` is an error and not a pass. In a list, so that
  // `a, b` gives two values. The line break ends a trailing comment.
  const names = probe.row ? "result, row" : "result";
  const source = `const [${names}] = arguments; return [${probe.check}\n];`;
  const evaluate = new Function(source);
  const [value, ...others] = evaluate(result, probe.row);
  if (others.length > 0) {
    throw new TypeError("it gives several values: join them with `&&`");
  }
  if (typeof value === "function") {
    throw new TypeError("it gives a function, which is always true: call it");
  }
  const [passed, reason] = passedAndReason(await value);
  const answer = { truth: Boolean(passed) };
  if (typeof reason === "string") answer.reason = reason.slice(0, REASON_LENGTH);
  if (passed && !isVerdict(passed)) answer.unclear = formOf(passed);
  return answer;
}

function isVerdict(value) {
  const isMatch = Array.isArray(value) && "index" in value && "input" in value;
  return isMatch || value === true;
}

/** Unpack `[false, "why"]` and `{ pass: false }`, which would always be true. */
function passedAndReason(value) {
  if (!isObject(value)) return [value];
  if (Array.isArray(value) && value.length === 2) {
    const [passed, reason] = value;
    const isFraction = typeof passed === "number" && passed % 1 !== 0;
    const isTruth = typeof passed === "boolean" || isFraction;
    if (isTruth && typeof (reason ?? "") === "string") return value;
  }
  for (const key of ["pass", "passed"]) {
    if (key in value && typeof value[key] !== "function") {
      return [value[key], value.reason ?? value.message];
    }
  }
  return [value];
}

function isObject(value) {
  return typeof value === "object" && value !== null;
}

function lookAtPath({ path, want }, result) {
  let value = result;
  const answer = {};
  for (const [depth, step] of path.entries()) {
    if (depth && typeof value === "string") answer.via_text ??= [depth, formOf(value)];
    const inner = stepInto(value, step);
    if (inner === ABSENT) return { ...answer, absent: depth, value: formOf(value) };
    value = inner;
  }
  if (path.length > 0) answer.value = formOf(value); // else the reply holds it already
  if (want === "truth") answer.truth = Boolean(value);
  if (want === "type") {
    answer.kind = kindOf(value);
    // Even a number inherits from Object.
    answer.classes = classNames(value).filter((name) => name !== "Object");
  }
  return answer;
}

function stepInto(value, step) {
  if (value === null || value === undefined) return ABSENT;
  if (value instanceof Map) {
    for (const [key, item] of value) {
      if (keyText(key) === String(step)) return item;
    }
  }
  const response = contentsOf(value);
  if (response && Object.hasOwn(response, step)) return response[step];
  const holder = Object(value);
  const countsFromEnd = Number(step) < 0 && typeof value.at === "function";
  const key = countsFromEnd ? value.length + Number(step) : step;
  if (!(key in holder)) {
    if (value instanceof Error && key === "type") return errorType(value);
    return ABSENT;
  }
  const found = holder[key];
  // An inherited method is not data: `toString` and `constructor` are absent from `{}`.
  if (typeof found === "function" && !Object.hasOwn(holder, key)) return ABSENT;
  return found;
}
