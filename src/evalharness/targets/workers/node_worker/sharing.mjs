// One process that stands in for many workers, each with a channel of its own.
// ../template.py describes the messages. Where a case needs the process to itself, the
// process ends, and the supervisor runs its cases again in processes of their own.
import { AsyncLocalStorage } from "node:async_hooks";
import childProcess from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import net from "node:net";
import readline from "node:readline";

import { runCase } from "./calling.mjs";
import { BATCH_MILLISECONDS, parseBatch, senderTo } from "./messages.mjs";
import { Problem } from "./problems.mjs";
import { OUTPUT_BYTES } from "./surroundings.mjs";
import { Lookups } from "./variables.mjs";

// Taken now, since the project may replace them with fakes.
const { openSync } = fs;
const { setImmediate } = globalThis;
const now = performance.now.bind(performance);
const giveUp = process.exit.bind(process, 0);

const current = new AsyncLocalStorage(); // the case: its `printed` and its `lookups`

export async function share({ requests, send, surroundings, lookups }) {
  keepCasesApart(lookups);
  send({ pid: process.pid, can_fork: true, is_shared: true });
  for await (const [{ template, files }] of batchesFrom(requests)) {
    if (template !== "fork") break;
    serve(openSync(files[0], "r"), openSync(files[1], "w"), surroundings).catch(giveUp);
    send({ pid: process.pid });
  }
  giveUp();
}

async function serve(requests, replies, surroundings) {
  const send = senderTo(replies);
  const lookups = new Lookups(send);
  for await (const batch of batchesFrom(requests)) {
    const deadline = now() + BATCH_MILLISECONDS;
    for (const request of batch) {
      lookups.beginRequest();
      const reply = await current.run({ printed: "", lookups }, answer, request);
      if (surroundings.takeOutput()) giveUp(); // it cannot be told whose that is
      if (now() > deadline) Object.assign(reply, { last: true, usage: [0, 0] });
      send(reply);
      if (reply.last) break;
    }
  }
}

async function answer(request) {
  if (request.load || request.mocks || request.fixtures) giveUp();
  const reply = await runCase(request).catch((error) => {
    if (!(error instanceof Problem)) throw error;
    return { ...error.reply };
  });
  await new Promise(setImmediate); // for an unhandled rejection to surface
  return { ...reply, printed: current.getStore().printed || undefined };
}

async function* batchesFrom(fd) {
  const input = new net.Socket({ fd, writable: false });
  for await (const line of readline.createInterface({ input })) yield parseBatch(line);
}

function keepCasesApart(lookups) {
  lookups.read = (name, value) => current.getStore()?.lookups.read(name, value);
  lookups.wrote = giveUp;
  process.chdir = giveUp;
  // These would hold up every other case.
  for (const name of ["execSync", "execFileSync", "spawnSync"]) childProcess[name] = giveUp;
  Atomics.wait = giveUp;
  syncBuiltinESMExports();
  fix(process.stdout, "write", capture);
  fix(process.stderr, "write", capture);
  fix(process, "env", process.env);
  for (const [name, method] of Object.entries(console)) {
    if (typeof method === "function") fix(console, name, method);
  }
}

function fix(owner, name, value) {
  Object.defineProperty(owner, name, { get: () => value, set: giveUp });
}

function capture(chunk, ...rest) {
  const own = current.getStore();
  if (own) own.printed = (own.printed + Buffer.from(chunk)).slice(-OUTPUT_BYTES);
  const done = rest.at(-1);
  if (typeof done === "function") process.nextTick(done);
  return true;
}
