// The loop that answers requests. ../protocol.py describes the messages.
import fs from "node:fs";

import { load, runCase } from "./calling.mjs";
import { factsOf, raisedByMocks } from "./facts.mjs";
import { Problem, userStack } from "./problems.mjs";
import { Surroundings } from "./surroundings.mjs";
import { Lookups } from "./variables.mjs";

// After this long the rest of a batch goes back, so that idle workers can share slow cases.
const BATCH_MILLISECONDS = 50;

// Taken now, since the project may replace them with fakes.
const { readSync, writeSync } = fs;
const { parse, stringify } = JSON;
const { setImmediate } = globalThis;
const now = performance.now.bind(performance);
const exit = process.exit.bind(process);

const [requests, replies, log] = process.argv.splice(2).map(Number);
const lookups = new Lookups(send);
const surroundings = new Surroundings(log, lookups);
const buffer = Buffer.alloc(2 ** 16);

/** The next batch, or null at the end. The supervisor sends one line and then waits. */
function readBatch() {
  const chunks = [];
  while (chunks.at(-1)?.at(-1) !== "\n") {
    const size = readSync(requests, buffer);
    if (size === 0) return null;
    chunks.push(buffer.toString("ascii", 0, size));
  }
  const line = chunks.join("");
  return /NaN|Infinity/.test(line) ? parseNonFinite(line) : parse(line);
}

/** YAML has `.nan` and `.inf`, and they arrive as bare words. */
function parseNonFinite(line) {
  const token = /"[^"\\]*(?:\\.[^"\\]*)*"|(NaN|-?Infinity)/g;
  const quoted = line.replace(token, (text, word) => (word ? `{"\\u0000number":"${word}"}` : text));
  return parse(quoted, (_, value) => (value?.["\0number"] ? Number(value["\0number"]) : value));
}

function send(reply) {
  const bytes = Buffer.from(`${stringify(reply)}\n`);
  for (let sent = 0; sent < bytes.length;) sent += writeSync(replies, bytes, sent);
}

/** As `work`, but it rejects once nothing is left that could settle it. */
function unlessStuck(work, status) {
  return new Promise((resolve, reject) => {
    const facts = { cause: "timeout", error: "timeout" };
    const problem = () => new Problem(status, "waited for a promise that never settles", facts);
    // The extra turn keeps Node from exiting while we deal with it.
    const stuck = () => setImmediate(reject, problem());
    process.once("beforeExit", stuck);
    work.then(resolve, reject).finally(() => process.off("beforeExit", stuck));
  });
}

async function answer(request) {
  let reply;
  lookups.beginRequest();
  raisedByMocks.clear();
  try {
    reply = await (request.load
      ? unlessStuck(load(request), "error")
      : unlessStuck(runCase(request), "fail"));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    reply = { ...error.reply };
  }
  await new Promise(setImmediate); // an unhandled rejection must surface in its own case
  if (raisedByMocks.size > 0) reply.mock_raised = true;
  if (request.load) surroundings.remember(); // what an import sets up is meant to last
  surroundings.restore();
  reply.printed = surroundings.takeOutput();
  if (surroundings.hasLeftovers()) reply.lingering = true;
  return reply;
}

async function serve() {
  for (let batch; (batch = readBatch());) {
    const deadline = now() + BATCH_MILLISECONDS;
    for (const request of batch) {
      const reply = await answer(request);
      if (now() > deadline) reply.last = true;
      send(reply);
      if (reply.last) break;
    }
  }
  exit(0);
}

function crash(error) {
  writeSync(log, `Uncaught ${userStack(error)}\n`);
  const facts = { errors: factsOf(error) };
  if (raisedByMocks.size > 0) facts.mock_raised = true;
  try {
    send({ note: "uncaught", facts });
  } finally {
    exit(1); // even if the supervisor has gone
  }
}

if (Number.parseInt(process.versions.node, 10) < 20)
  crash(`scenarios need Node 20 or later: ${process.version}`);
process.setSourceMapsEnabled(true);
process.on("uncaughtException", crash);
serve().catch(crash);
