// Telling the supervisor of each environment variable that is looked up in vain.

const MAX_NAMES = 2000; // for one request

export class Lookups {
  #tell;
  #toldInRequest = new Set();
  #toldEver = new Set();

  /** `tell` is called at once, since the case may go on to hang or to crash. */
  constructor(tell) {
    this.#tell = tell;
  }

  beginRequest() {
    this.#toldInRequest.clear();
  }

  /** An empty value counts as none: so CI passes a secret that it does not have. */
  read(name, value) {
    if (value || typeof name !== "string") return;
    if (this.#toldInRequest.has(name) || this.#toldInRequest.size >= MAX_NAMES) return;
    this.#toldInRequest.add(name);
    this.#toldEver.add(name);
    this.#tell({ note: "unset", name });
  }

  /** A loader of `.env` files may look each variable up before it sets it. */
  wrote(name, value) {
    if (!value || !this.#toldEver.delete(name)) return;
    this.#toldInRequest.delete(name);
    this.#tell({ note: "set", name });
  }
}
