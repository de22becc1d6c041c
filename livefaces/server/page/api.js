// Talking to the server. Every request has a deadline.

const READ_MS = 15_000, CHANGE_MS = 30_000, UPLOAD_MS = 120_000;
const NO_ANSWER = "The server does not answer. Check that livefaces is running, and your network.";
const PROXY_STATUSES = { 413: "That photo is too large for the proxy in front of the server.", 502: NO_ANSWER, 504: NO_ANSWER };

/** `status` is 0 if no answer came. The request may then still have been carried out. */
export class Refusal extends Error {
  constructor(status, { error, remedy = null, matches = null }) {
    super(error);
    Object.assign(this, { status, remedy, matches });
  }
}

/** The path of a route, with every value that is put into it encoded. */
export function path(parts, ...values) {
  return `api/${String.raw(parts, ...values.map(encodeURIComponent))}`;
}

/** A query string of those fields that have a value. */
export function query(fields) {
  const text = String(new URLSearchParams(Object.entries(fields).filter(([, value]) => value)));
  return text && `?${text}`;
}

/** A person's route. It goes by their id, as their name may have changed or passed to another. */
export const personPath = (id) => path`people/-` + query({ id });

/** What `read` makes of a good reply. Otherwise this throws a Refusal that says why. */
async function request(url, { method = "GET", body, signal, withinMs, ...options }, read) {
  const isForm = body instanceof FormData;
  const content = body && !isForm ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const deadline = AbortSignal.timeout(withinMs ?? (isForm ? UPLOAD_MS : method === "GET" ? READ_MS : CHANGE_MS));
  let reply;
  try {
    reply = await fetch(url, { method, signal: signal ? AbortSignal.any([signal, deadline]) : deadline, ...content, ...options });
    if (reply.ok) return await read(reply);
  } catch {
    throw new Refusal(0, { error: method === "GET" ? NO_ANSWER : `${NO_ANSWER} It is safe to try again.` });
  }
  if (reply.status === 401) location.reload();
  const fallback = { error: PROXY_STATUSES[reply.status] ?? `The server failed (${reply.status}). Its log says why.` };
  throw new Refusal(fallback.error === NO_ANSWER ? 0 : reply.status, await reply.json().catch(() => fallback));
}

export const api = (url, options = {}) => request(url, options, (reply) => (reply.status === 204 ? null : reply.json()));
export const picture = (url, options = {}) => request(url, options, (reply) => reply.blob());

/** Saves a file without leaving the page, which a failed link would do. */
export async function download(url) {
  const named = async (reply) => [await reply.blob(), reply.headers.get("Content-Disposition").match(/filename(?:="|\*=UTF-8'')([^"]+)/)[1]];
  const [file, name] = await request(url, { withinMs: UPLOAD_MS }, named);
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: decodeURIComponent(name) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), UPLOAD_MS);
}

/** Does the work again and again until the signal ends it, and rests while the page is hidden. */
export async function repeat(signal, everyMs, work) {
  while (!signal.aborted) {
    const pause = new Promise((resolve) => setTimeout(resolve, everyMs));
    if (!document.hidden) await work();
    await pause;
  }
}
