// Logs the files that a Node of one side opens. ../reads.py describes the log.
// Node's own loaders call `fs` too, so imports are among them.
"use strict";
const fs = require("fs");
const { syncBuiltinESMExports } = require("module");
const { fileURLToPath } = require("url");

const LOG = process.env.EVALHARNESS_SIDE_READS;
// Each takes the file that it reads first.
const READERS = ["open", "readFile", "copyFile", "cp", "createReadStream", "openAsBlob"];
const WRITERS = ["writeFile", "rename"];
const ONLY_WRITES = /^[wa]/;
const LIBRARY = /\/node_modules\/|\/workers\/node_worker\//;
// As in `at load (/app/a.js:3:9)` and `at async file:///app/a.mjs:3:9`.
const FRAME = /^ +at (?:async )?(?:.*? \()?(.+):(\d+):\d+\)?$/gm;
const MAX_FRAMES = 30;

// Taken now, since they are wrapped below, and a case may mock them.
const { closeSync, openSync, writeSync } = fs;
const cwd = process.cwd.bind(process);
const logged = new Set();
const rewritten = new Set();
const REREAD = { source: "<itself>", line: 0 };
const WRITTEN = { source: "<written>", line: 0 };

function watch(owner, name) {
  if (typeof owner[name] !== "function") return;
  function apply(real, self, args) {
    try {
      const isWrite = name.startsWith("open") && ONLY_WRITES.test(args[1]);
      if (name.startsWith("write")) {
        // `appendFile` calls `writeFile`, with a flag.
        if (!args[2]?.flag) rewritten.add(absolute(args[0]));
        note(absolute(args[0]), WRITTEN);
      } else if (name.startsWith("rename")) {
        note(absolute(args[1]), WRITTEN);
      } else if (isWrite) {
        note(absolute(args[0]), WRITTEN);
      } else {
        noteRead(absolute(args[0]), apply);
      }
    } catch {
      // The code's own call must go on as if we were not here.
    }
    return Reflect.apply(real, self, args);
  }
  owner[name] = new Proxy(owner[name], { apply });
}

/** Undefined for a file that is open already. */
function absolute(path) {
  let file = path instanceof URL ? fileURLToPath(path) : path;
  if (Buffer.isBuffer(file)) file = file.toString();
  if (typeof file !== "string") return undefined;
  return file.startsWith("/") ? file : `${cwd()}/${file}`;
}

function isWatched(file) {
  return file && (!LIBRARY.test(file) || file.includes("/../"));
}

function noteRead(file, wrapper) {
  if (!isWatched(file)) return;
  note(file, rewritten.has(file) ? REREAD : placeIn(stackBelow(wrapper)));
}

function note(file, { source, line }) {
  if (!isWatched(file)) return;
  const entry = `${file}\0${source}\0${line}\0`;
  if (logged.has(entry)) return;
  logged.add(entry);
  const descriptor = openSync(LOG, "a");
  writeSync(descriptor, entry);
  closeSync(descriptor);
}

/** As text, since only that follows a bundle's source map. */
function stackBelow(wrapper) {
  const usualLimit = Error.stackTraceLimit;
  const holder = {};
  Error.stackTraceLimit = MAX_FRAMES;
  Error.captureStackTrace(holder, wrapper);
  Error.stackTraceLimit = usualLimit;
  return String(holder.stack);
}

/** The innermost line of the project's code or, failing that, of any. */
function placeIn(stack) {
  const places = [...stack.matchAll(FRAME)].map(([, source, line]) => ({
    source: source.startsWith("file:") ? fileURLToPath(source) : source,
    line,
  }));
  return places.find(isInProject) || places[0] || { source: "", line: 0 };
}

function isInProject({ source }) {
  return source.startsWith("/") && source !== __filename && !LIBRARY.test(source);
}

if (LOG) {
  for (const name of [...READERS, ...WRITERS]) {
    watch(fs, name);
    watch(fs, `${name}Sync`);
    watch(fs.promises, name);
  }
  syncBuiltinESMExports();
}
