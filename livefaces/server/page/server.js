// Following the server: its state is asked for again and again, and every view is read anew when anything may have changed.

import { api, path, repeat } from "./api.js";
import { patch } from "./dom.js";
import { loading, notice } from "./parts.js";

const ASK_EVERY_MS = 600, ANSWER_WITHIN_MS = 3500;
const REREAD_EVERY_MS = 10_000; // time alone changes some views, as at midnight
const heartbeat = new EventTarget();
let doubts = 0;

export const server = { cameras: null, problems: [], revision: null, trouble: null };

export function startFollowing() {
  const ask = async () => {
    try {
      Object.assign(server, await api(path`state`, { withinMs: ANSWER_WITHIN_MS, priority: "high" }), { trouble: null });
    } catch (error) {
      server.trouble = error.message;
    }
    if (server.trouble) doubts++;
    beat();
  };
  repeat(new AbortController().signal, ASK_EVERY_MS, ask);
  addEventListener("hashchange", beat);
  addEventListener("tried", () => {
    doubts++;
    beat();
  });
}

const beat = () => heartbeat.dispatchEvent(new Event("beat"));

/** Calls `draw` now, and whenever the server has been asked or the address has changed. */
export function watch(signal, draw) {
  heartbeat.addEventListener("beat", draw, { signal });
  draw();
}

/** Keeps an area filled with what `build` gives. `about` is the part of the address that it depends on. */
export function follow(signal, area, build, about = () => "") {
  let shown = null, shownAbout = null, isReading = false;
  patch(area, loading());
  watch(signal, async function read() {
    const asked = JSON.stringify(about());
    const moment = [server.revision, doubts, asked, Math.floor(Date.now() / REREAD_EVERY_MS), new Date().getDate()].join();
    if (isReading || moment === shown || signal.aborted) return;
    isReading = true;
    let content;
    try {
      content = await build();
      [shown, shownAbout] = [moment, asked];
    } catch (error) {
      // While the server is away, the banner says so, and what was shown is better than nothing.
      if (error.status || asked !== shownAbout) content = notice(error.status === 404 ? "It is gone" : "That did not load", error.message);
      if (error.status) [shown, shownAbout] = [moment, null];
    }
    isReading = false;
    if (asked !== JSON.stringify(about())) {
      shown = null;
      return read();
    }
    if (content !== undefined && !signal.aborted) {
      patch(area, content);
      area.dispatchEvent(new Event("drawn", { bubbles: true }));
    }
  });
  return area;
}
