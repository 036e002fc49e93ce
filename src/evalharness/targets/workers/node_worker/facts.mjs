// What an error and its causes say of themselves. targets/causes/ reads it.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { classNames, errorType } from "./forms.mjs";

const MAX_ERRORS = 20;
const MESSAGE_LENGTH = 4000;
const TOP_FRAME = /^\s+at (?:async )?(?:.*?\()?((?:file:|node:|\/).*?):(\d+):\d+\)?$/m;
const { readFileSync } = fs;

export const raisedByMocks = new Set(); // in the present case

/** For the error and each that led to it, the outermost first. */
export function factsOf(error) {
  const chain = new Set([error]);
  for (const link of chain) {
    for (const cause of attempt(causesOf, link) ?? []) {
      if (chain.size < MAX_ERRORS) chain.add(cause);
    }
  }
  const readers = [identity, message, http, code, origin];
  return Array.from(chain, (link) => Object.assign({}, ...readers.map((reader) => attempt(reader, link))));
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
  return { type, classes: [type, ...classNames(error)], mocked: raisedByMocks.has(error) };
}

function message(error) {
  return { message: String(error.message ?? error).slice(0, MESSAGE_LENGTH) };
}

function http(error) {
  // Express, Koa and hapi mark so what a handler throws to answer its own client.
  if (error.expose !== undefined || error.isBoom) return {};
  const { response, $metadata } = error;
  const places = [error.status, error.statusCode, response?.status, response?.statusCode];
  const isStatus = (value) => Number.isInteger(value) && value >= 100 && value < 600;
  const headers = error.headers ?? error.responseHeaders ?? response?.headers;
  const wait = headers?.get?.("retry-after") ?? headers?.["retry-after"] ?? headers?.["Retry-After"];
  return {
    status: [...places, $metadata?.httpStatusCode].find(isStatus),
    retry_after: wait?.toString(),
  };
}

function code(error) {
  if (typeof error.code !== "string") return {};
  const isAbsentFile = error.code === "ENOENT" && typeof error.path === "string";
  return { code: error.code, path: isAbsentFile ? path.resolve(error.path) : undefined };
}

function origin(error) {
  const [, place, number] = TOP_FRAME.exec(error.stack);
  if (place.startsWith("node:")) return { library: "node" };
  const installed = /.*\/node_modules\/([^/]+)/.exec(place);
  if (installed) return { library: installed[1] };
  const source = readFileSync(place.startsWith("file:") ? fileURLToPath(place) : place, "utf8");
  return { line: source.split("\n")[number - 1].trim().slice(0, 500) };
}
