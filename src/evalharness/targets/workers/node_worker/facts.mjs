// What an error and its causes say of themselves. targets/causes/ reads it.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { classNames, errorType } from "./forms.mjs";

const MAX_ERRORS = 20;
const MESSAGE_LENGTH = 4000;
const LINE_LENGTH = 500;
// The file and the line number in `    at async ask (file:///app/a.js:12:5)`.
const TOP_FRAME = /^\s+at (?:async )?(?:.*?\()?((?:file:|node:|\/).*?):(\d+):\d+\)?$/m;
// The name after a path's last `/node_modules/`.
const PACKAGE_NAME = /.*\/node_modules\/([^/]+)/;
const { readFileSync } = fs; // taken now, since a case may mock it

export const raisedByMocks = new Set(); // in the present case

/** For the error and each that led to it, the outermost first. */
export function factsOf(error) {
  const chain = new Set([error]);
  // The loop reaches what it adds, too.
  for (const link of chain) {
    for (const cause of attempt(causesOf, link) ?? []) {
      if (chain.size < MAX_ERRORS) chain.add(cause);
    }
  }
  return Array.from(chain, ownFacts);
}

function ownFacts(error) {
  const facts = {};
  for (const reader of [identity, message, http, code, origin]) {
    Object.assign(facts, attempt(reader, error));
  }
  return facts;
}

/** Anything can be thrown, and reading it may throw again. */
function attempt(reader, error) {
  try {
    return reader(error);
  } catch {
    return undefined;
  }
}

function causesOf(error) {
  const members = Array.isArray(error.errors) ? error.errors : [];
  return [error.cause, error.lastError, ...members].filter(Boolean);
}

function identity(error) {
  const type = errorType(error);
  const classes = [type, ...classNames(error)];
  return { type, classes, mocked: raisedByMocks.has(error) };
}

function message(error) {
  return { message: String(error.message ?? error).slice(0, MESSAGE_LENGTH) };
}

function http(error) {
  // Express, Koa and hapi mark so what a handler throws to answer its own client.
  if (error.expose !== undefined || error.isBoom) return {};
  return { status: statusOf(error), retry_after: retryAfterOf(error) };
}

function statusOf(error) {
  const candidates = [
    error.status,
    error.statusCode,
    error.response?.status,
    error.response?.statusCode,
    error.$metadata?.httpStatusCode, // AWS
  ];
  return candidates.find((each) => Number.isInteger(each) && each >= 100 && each < 600);
}

function retryAfterOf(error) {
  const headers = error.headers ?? error.responseHeaders ?? error.response?.headers;
  if (!headers) return undefined;
  // They may be a Headers or a plain object.
  const value =
    headers.get?.("retry-after") ?? headers["retry-after"] ?? headers["Retry-After"];
  return value?.toString();
}

function code(error) {
  if (typeof error.code !== "string") return {};
  const isAbsentFile = error.code === "ENOENT" && typeof error.path === "string";
  if (isAbsentFile) return { code: error.code, path: path.resolve(error.path) };
  return { code: error.code };
}

/** The project's line that threw the error, or else the library that did. */
function origin(error) {
  const [, place, lineNumber] = TOP_FRAME.exec(error.stack);
  if (place.startsWith("node:")) return { library: "node" };
  const installed = PACKAGE_NAME.exec(place);
  if (installed) return { library: installed[1] };
  const file = place.startsWith("file:") ? fileURLToPath(place) : place;
  const lines = readFileSync(file, "utf8").split("\n");
  return { line: lines[lineNumber - 1].trim().slice(0, LINE_LENGTH) };
}
