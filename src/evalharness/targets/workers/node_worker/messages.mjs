// Reading requests and writing replies. ../protocol.py describes them.
import fs from "node:fs";

// After this long the rest of a batch goes back, so that idle workers can share it.
export const BATCH_MILLISECONDS = 50;
const NON_FINITE = /NaN|Infinity/;
// A JSON string, which is skipped, or such a word outside one.
const STRING_OR_NON_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"|(NaN|-?Infinity)/g;
const NUMBER_KEY = "\0number"; // no suite has such a key

// Taken now, since the project may replace them with fakes.
const { writeSync } = fs;
const { parse, stringify } = JSON;

export function parseBatch(line) {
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

export function senderTo(replies) {
  return (reply) => {
    const bytes = Buffer.from(`${stringify(reply)}\n`);
    let sent = 0;
    while (sent < bytes.length) sent += writeSync(replies, bytes, sent);
  };
}
