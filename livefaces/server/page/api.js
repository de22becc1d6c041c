// Talking to the server.

export class Refusal extends Error {
  constructor(message, remedy = null) {
    super(message);
    this.remedy = remedy;
  }
}

/** The path of a route, with every value that is put into it encoded. */
export function path(parts, ...values) {
  // A browser would take a name of only dots for a folder. The server ignores the space.
  const encoded = values.map((value) => encodeURIComponent(/^\.+$/.test(value) ? `${value} ` : value));
  return `api/${String.raw(parts, ...encoded)}`;
}

/** A query string of those fields that have a value. */
export function query(fields) {
  return `?${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
}

/** The reply, if it is a good one. Otherwise this throws a Refusal that says why. */
export async function request(url, { method = "GET", body, signal } = {}) {
  const isJson = body && !(body instanceof FormData);
  const content = isJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const reply = await fetch(url, { method, signal, ...content }).catch(() => {
    throw new Refusal("The server does not answer. Check that livefaces is running, and your network.");
  });
  if (reply.ok) return reply;
  if (reply.status === 401) location.reload();
  const problem = await reply.json().catch(() => ({ error: `The server failed (${reply.status}). Its log says why.` }));
  throw new Refusal(problem.error, problem.remedy);
}

export async function api(url, options) {
  const reply = await request(url, options);
  return reply.status === 204 ? null : reply.json();
}

/** Does the work again and again until the signal ends it, and rests while the page is hidden. */
export async function repeat(signal, everyMs, work) {
  while (!signal.aborted) {
    const pause = new Promise((resolve) => setTimeout(resolve, everyMs));
    if (!document.hidden) await work();
    await pause;
  }
}
