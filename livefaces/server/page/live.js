// The Live screen: each camera, and arrivals as they happen.

import { api, path, query, repeat } from "./api.js";
import { load, make, notice, problemBox, screen } from "./parts.js";
import { visitEntry } from "./visit.js";

const PICTURES_A_SECOND = 30, MOST_FOR_ONE_CAMERA = 12;
const STATE_EVERY_MS = 1000, UNTIL_STORED_MS = 250, RECENT_VISITS = 8;
const STATES = { up: "Live", down: "Down", starting: "Starting" };

export function showLive(signal) {
  const cameras = make("div.cameras"), arrivals = make("div", { ariaLive: "polite" }), problem = problemBox();
  load(cameras, () => cameraCards(signal, problem));

  const refresh = () => load(arrivals, () => recentVisits(refresh));
  const events = new EventSource(path`events`);
  events.onopen = refresh;
  events.onmessage = () => setTimeout(refresh, UNTIL_STORED_MS);
  signal.addEventListener("abort", () => events.close());
  refresh();
  return [make("h1", "Live"), problem, make("div.live", cameras, make("section.stack", make("h2", "Arrivals"), arrivals))];
}

async function cameraCards(signal, problem) {
  const cameras = await api(path`cameras`);
  if (!cameras.length) {
    return notice("No cameras", "Start the server with --camera 0, or with --source door=rtsp://… for a network camera.");
  }
  const everyMs = 1000 / Math.min(MOST_FOR_ONE_CAMERA, PICTURES_A_SECOND / cameras.length);
  const cards = new Map(cameras.map(({ name }) => [name, cameraCard(name, signal, everyMs)]));
  repeat(signal, STATE_EVERY_MS, async () => {
    try {
      for (const camera of await api(path`cameras`)) cards.get(camera.name)?.update(camera);
      problem.replaceChildren();
    } catch (error) {
      problem.textContent = error.message;
      for (const card of cards.values()) card.update({ state: "down", present: [] });
    }
  });
  return [...cards.values()].map((card) => card.element);
}

function cameraCard(name, signal, everyMs) {
  const state = make("span"), present = make("p.muted");
  const caption = make("div.padded", make("div.row", make("h2.grow.name", name), state), present);

  function update(camera) {
    const names = camera.present.map((one) => one.name ?? (one.unclear ? "someone not seen clearly" : "a stranger"));
    const nobody = camera.state === "up" ? "Nobody is here." : "Waiting for a picture.";
    state.className = `muted state ${camera.state}`;
    state.textContent = STATES[camera.state] + (camera.fps ? ` · ${Math.round(camera.fps)} fps` : "");
    present.textContent = names.length ? `Here now: ${names.join(", ")}` : nobody;
  }

  return { element: make("section.card", screen(name, signal, everyMs), caption), update };
}

async function recentVisits(refresh) {
  const visits = await api(path`visits` + query({ limit: RECENT_VISITS }));
  if (!visits.length) return notice("Nobody yet", "Whoever comes before a camera shows here at once.");
  return make("ul.card.list", visits.map((visit) => visitEntry(visit, refresh)));
}
