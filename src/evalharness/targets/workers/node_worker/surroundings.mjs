// The parts of the process that one case must not spoil for the next.
import fs from "node:fs";

const OUTPUT_BYTES = 4000;
const { fstatSync, ftruncateSync, readSync } = fs; // taken now: a case may mock them

export class Surroundings {
  #log;
  #root = process.cwd();
  #realEnv = process.env;
  #watchedEnv;
  #envChanged = false;
  #variables;
  #console;
  #stdoutWrite;
  #stderrWrite;
  #resourceCount;

  constructor(log, lookups) {
    this.#log = log;
    this.#watchedEnv = this.#watchEnv(lookups);
    process.env = this.#watchedEnv;
    this.remember();
  }

  /** Take the present state as the one to restore. */
  remember() {
    const isReplaced = process.env !== this.#watchedEnv;
    const env = isReplaced ? process.env : this.#realEnv;
    this.#variables = { ...env };
    this.#console = { ...console };
    this.#stdoutWrite = process.stdout.write;
    this.#stderrWrite = process.stderr.write;
    this.#resourceCount = process.getActiveResourcesInfo().length;
  }

  restore() {
    process.chdir(this.#root);
    if (this.#envChanged || process.env !== this.#watchedEnv) {
      for (const name of Object.keys(this.#realEnv)) delete this.#realEnv[name];
      Object.assign(this.#realEnv, this.#variables);
      process.env = this.#watchedEnv;
      this.#envChanged = false;
    }
    Object.assign(console, this.#console);
    process.stdout.write = this.#stdoutWrite;
    process.stderr.write = this.#stderrWrite;
  }

  /** The end of what was printed since the last call, if anything was. */
  takeOutput() {
    const { size } = fstatSync(this.#log);
    if (size === 0) return undefined;
    const start = Math.max(0, size - OUTPUT_BYTES);
    const bytes = Buffer.alloc(OUTPUT_BYTES);
    const length = readSync(this.#log, bytes, 0, OUTPUT_BYTES, start);
    const text = bytes.toString("utf8", 0, length);
    ftruncateSync(this.#log, 0);
    if (start === 0) return text;
    const wholeLines = text.slice(text.indexOf("\n") + 1);
    return `…\n${wholeLines || text}`;
  }

  /** Whether a case left a timer or a socket open, or ended stdout. */
  hasLeftovers() {
    if (process.getActiveResourcesInfo().length > this.#resourceCount) return true;
    return process.stdout.writableEnded;
  }

  /** Reading all of process.env takes longer than a quick case, so watch for writes. */
  #watchEnv(lookups) {
    const traps = {};
    for (const action of ["set", "deleteProperty", "defineProperty"]) {
      traps[action] = (env, name, value) => {
        this.#envChanged = true;
        const done = Reflect[action](env, name, value);
        lookups.wrote(name, env[name]);
        return done;
      };
    }
    // As in `env.KEY`, `"KEY" in env` and `Object.hasOwn(env, "KEY")`.
    for (const action of ["get", "has", "getOwnPropertyDescriptor"]) {
      traps[action] = (env, name) => {
        lookups.read(name, env[name]);
        return Reflect[action](env, name);
      };
    }
    return new Proxy(this.#realEnv, traps);
  }
}
