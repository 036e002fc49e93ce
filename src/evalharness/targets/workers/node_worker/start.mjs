// The loop that answers requests. ../protocol.py describes the messages.
import fs from "node:fs";

import { load, runCase } from "./calling.mjs";
import { factsOf, raisedByMocks } from "./facts.mjs";
import { Problem, userStack } from "./problems.mjs";
import { Surroundings } from "./surroundings.mjs";
import { Lookups } from "./variables.mjs";

// After this long the rest of a batch goes back, so that idle workers can share it.
const BATCH_MILLISECONDS = 50;
const NON_FINITE = /NaN|Infinity/;
// A JSON string, which is skipped, or such a word outside one.
const STRING_OR_NON_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"|(NaN|-?Infinity)/g;
const NUMBER_KEY = "\0number"; // no suite has such a key

// Taken now, since the project may replace them with fakes.
const { readSync, writeSync } = fs;
const { parse, stringify } = JSON;
const { setImmediate } = globalThis;
const now = performance.now.bind(performance);
const exit = process.exit.bind(process);
const { cpuUsage, resourceUsage } = process;

// File descriptors. They leave argv, since the project's code may parse that.
const [requests, replies, log] = process.argv.splice(2).map(Number);
const lookups = new Lookups(send);
const surroundings = new Surroundings(log, lookups);
const buffer = Buffer.alloc(2 ** 16);

/** The next batch, or null at the end. The supervisor sends one line and then waits. */
function readBatch() {
  const chunks = [];
  let chunk = "";
  while (!chunk.endsWith("\n")) {
    const size = readSync(requests, buffer);
    if (size === 0) return null;
    chunk = buffer.toString("ascii", 0, size);
    chunks.push(chunk);
  }
  const line = chunks.join("");
  return NON_FINITE.test(line) ? parseNonFinite(line) : parse(line);
}

/** YAML has `.nan` and `.inf`, and they arrive as bare words. */
function parseNonFinite(line) {
  const json = line.replace(STRING_OR_NON_FINITE, (text, word) =>
    word ? stringify({ [NUMBER_KEY]: word }) : text,
  );
  return parse(json, (_key, value) =>
    value?.[NUMBER_KEY] ? Number(value[NUMBER_KEY]) : value,
  );
}

function send(reply) {
  const bytes = Buffer.from(`${stringify(reply)}\n`);
  let sent = 0;
  while (sent < bytes.length) sent += writeSync(replies, bytes, sent);
}

/** As `work`, but it rejects once nothing is left that could settle it. */
function unlessStuck(work, status) {
  return new Promise((resolve, reject) => {
    const onStuck = () => {
      const reason = "waited for a promise that never settles";
      const facts = { cause: "timeout", error: "timeout" };
      // The extra turn keeps Node from exiting while we deal with it.
      setImmediate(reject, new Problem(status, reason, facts));
    };
    process.once("beforeExit", onStuck);
    work.then(resolve, reject).finally(() => process.off("beforeExit", onStuck));
  });
}

async function answer(request) {
  let reply;
  lookups.beginRequest();
  raisedByMocks.clear();
  try {
    if (request.load) reply = await unlessStuck(load(request), "error");
    else reply = await unlessStuck(runCase(request), "fail");
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    reply = { ...error.reply };
  }
  // An unhandled rejection must surface in its own case.
  await new Promise(setImmediate);
  if (raisedByMocks.size > 0) reply.mock_raised = true;
  if (request.load) surroundings.remember(); // what an import sets up is meant to last
  surroundings.restore();
  reply.printed = surroundings.takeOutput();
  if (surroundings.hasLeftovers()) reply.lingering = true;
  return reply;
}

/** The CPU's seconds, and the peak memory in bytes. */
function usageSince(cpuBefore) {
  const { user, system } = cpuUsage(cpuBefore);
  return [(user + system) / 1e6, resourceUsage().maxRSS * 1024];
}

async function serve() {
  for (let batch = readBatch(); batch; batch = readBatch()) {
    const deadline = now() + BATCH_MILLISECONDS;
    const cpuBefore = cpuUsage();
    for (const request of batch) {
      const reply = await answer(request);
      if (now() > deadline) {
        reply.last = true;
        reply.usage = usageSince(cpuBefore);
      }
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

if (Number.parseInt(process.versions.node, 10) < 20) {
  crash(`scenarios need Node 20 or later: ${process.version}`);
}
process.setSourceMapsEnabled(true);
process.on("uncaughtException", crash);
serve().catch(crash);
