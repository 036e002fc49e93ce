// The parts of the process that one case must not spoil for the next.
import fs from "node:fs";

const OUTPUT_BYTES = 4000;
const { fstatSync, ftruncateSync, readSync } = fs;

export class Surroundings {
  #log;
  #root = process.cwd();
  #realEnv = process.env;
  #envChanged = false;
  #env;
  #variables;
  #console;
  #writers;
  #resources;

  constructor(log, lookups) {
    this.#log = log;
    // Reading all of process.env takes longer than a quick case, so we watch for writes instead.
    const noting = (action) => (target, name, value) => {
      this.#envChanged = true;
      const done = Reflect[action](target, name, value);
      lookups.wrote(name, target[name]);
      return done;
    };
    const reading = (action) => (target, name) => {
      lookups.read(name, target[name]);
      return Reflect[action](target, name);
    };
    const traps = ["set", "deleteProperty", "defineProperty"].map((action) => [action, noting(action)]);
    traps.push(...["get", "has"].map((action) => [action, reading(action)]));
    process.env = this.#env = new Proxy(process.env, Object.fromEntries(traps));
    this.remember();
  }

  remember() {
    this.#variables = { ...(process.env === this.#env ? this.#realEnv : process.env) };
    this.#console = { ...console };
    this.#writers = [process.stdout.write, process.stderr.write];
    this.#resources = process.getActiveResourcesInfo().length;
  }

  restore() {
    process.chdir(this.#root);
    if (this.#envChanged || process.env !== this.#env) {
      for (const name of Object.keys(this.#realEnv)) delete this.#realEnv[name];
      Object.assign(this.#realEnv, this.#variables);
      [process.env, this.#envChanged] = [this.#env, false];
    }
    Object.assign(console, this.#console);
    [process.stdout.write, process.stderr.write] = this.#writers;
  }

  /** The end of what was printed since the last call, if anything was. */
  takeOutput() {
    const { size } = fstatSync(this.#log);
    if (size === 0) return undefined;
    const bytes = Buffer.alloc(OUTPUT_BYTES);
    const length = readSync(this.#log, bytes, 0, OUTPUT_BYTES, Math.max(0, size - OUTPUT_BYTES));
    const text = bytes.toString("utf8", 0, length);
    ftruncateSync(this.#log, 0);
    return size <= OUTPUT_BYTES ? text : `…\n${text.slice(text.indexOf("\n") + 1) || text}`;
  }

  hasLeftovers() {
    return process.getActiveResourcesInfo().length > this.#resources || process.stdout.writableEnded;
  }
}
