// A fetch `Response`, as a route handler returns it. Its body takes waiting for.
const JSON_TYPE = /^[^;]*[/+]json\s*(;|$)/i;

const contents = new WeakMap();

/** Reads a copy, so that a custom check can still read the response itself. */
export async function readIfResponse(value) {
  // By its tag, since the first use of the global `Response` loads all of `fetch`.
  if (Object.prototype.toString.call(value) !== "[object Response]") return;
  if (value.bodyUsed || value.body?.locked) return;
  const text = await value.clone().text();
  const isJson = JSON_TYPE.test(value.headers.get("content-type") ?? "");
  contents.set(value, {
    status: value.status,
    headers: Object.fromEntries(value.headers),
    body: isJson ? parsedOrText(text) : text,
  });
}

/** `{status, headers, body}` for a response that was read. Else undefined. */
export function contentsOf(value) {
  return contents.get(value);
}

function parsedOrText(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
