// Errors as the supervisor sees them.
import { factsOf } from "./facts.mjs";
import { classNames, errorType } from "./forms.mjs";

const MESSAGE_LENGTH = 100_000;
const LINE_LENGTH = 1000;
// A line of a stack that lies in the worker, in a bundle's glue or in Node itself.
const OUR_FRAME =
  /^\s+at .*(node_worker|evalharness-bundle-|node:internal|\(<anonymous>\)$)/;

/** Ends a case before its assertions, as a `fail` or an `error`. */
export class Problem {
  constructor(status, reason, facts = {}) {
    this.reply = { status, reason, ...facts };
  }

  /** For an error that the project's code threw. `reason` ends with "raised". */
  static from(error, status, reason) {
    if (error instanceof Problem) return error;
    const facts = { traceback: userStack(error), errors: factsOf(error) };
    return new Problem(status, `${reason} ${summary(error)}`, facts);
  }
}

export function describe(error) {
  const type = errorType(error);
  return {
    type,
    message: messageOf(error),
    classes: [type, ...classNames(error)],
    traceback: userStack(error),
  };
}

export function summary(error) {
  return [errorType(error), messageOf(error)].filter(Boolean).join(": ");
}

function messageOf(error) {
  try {
    const text = error?.message ?? asText(error);
    return String(text).slice(0, MESSAGE_LENGTH);
  } catch {
    return "<unprintable>";
  }
}

/** For something thrown that has no message. */
function asText(thrown) {
  return typeof thrown === "object" ? JSON.stringify(thrown) : thrown;
}

export function userStack(error, causesLeft = 3) {
  if (typeof error?.stack !== "string") return messageOf(error);
  const lines = error.stack.split("\n").filter((line) => !OUR_FRAME.test(line));
  if (error.cause !== undefined && causesLeft > 0) {
    lines.push(`Caused by ${userStack(error.cause, causesLeft - 1)}`);
  }
  const shortLines = lines.map((line) => line.slice(0, LINE_LENGTH));
  return shortLines.join("\n").slice(0, MESSAGE_LENGTH);
}
