// What an error and its causes say of themselves. targets/causes/ reads it.
import path from "node:path";
import { fileURLToPath } from "node:url";

import { classNames, errorType } from "./forms.mjs";

const MAX_ERRORS = 20;
const MESSAGE_LENGTH = 4000;
// The file in `    at async ask (file:///app/a.js:12:5)`.
const TOP_FRAME = /^\s+at (?:async )?(?:.*?\()?((?:file:|node:|\/).*?):\d+:\d+\)?$/m;
// The name after a path's last `/node_modules/`.
const PACKAGE_NAME = /.*\/node_modules\/([^/]+)/;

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
  for (const reader of [identity, message, http, body, code, origin]) {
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

/** The service's reply, as the SDKs of OpenAI, Anthropic, Vercel and Google keep it. */
function body(error) {
  const sent = error.error ?? error.responseBody ?? error.errorDetails;
  const text = typeof sent === "string" ? sent : JSON.stringify(sent);
  return { body: text?.slice(0, MESSAGE_LENGTH) };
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
  const { code } = error;
  if (typeof code !== "string") return {};
  if (code === "ENOENT" && error.path) return { code, path: path.resolve(error.path) };
  if (code === "ERR_MODULE_NOT_FOUND" && error.url) {
    return { code, path: fileURLToPath(error.url) };
  }
  return { code };
}

/** The library that threw the error, unless the project did. */
function origin(error) {
  const [, place] = TOP_FRAME.exec(error.stack);
  if (place.startsWith("node:")) return { library: "node" };
  return { library: PACKAGE_NAME.exec(place)?.[1] };
}
