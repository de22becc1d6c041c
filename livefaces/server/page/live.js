// The Live screen: each camera, and arrivals as they happen.

import { address, closeField, openFields } from "./address.js";
import { api, path, query } from "./api.js";
import { openAreas, shadedAreas } from "./areas.js";
import { make, patch } from "./dom.js";
import { button, change, loading, notice } from "./parts.js";
import { screen } from "./screen.js";
import { follow, server, watch } from "./server.js";
import { visitEntry } from "./visit.js";

const PICTURES_A_SECOND = 30, MOST_FOR_ONE_CAMERA = 12, RECENT_VISITS = 8;
const STATES = { up: "Live", down: "Down", starting: "Starting", paused: "Paused", unknown: "No connection", failing: "Not working" };

export function showLive(signal) {
  const cameras = make("div.cameras", loading()), arrivals = follow(signal, make("div", { ariaLive: "polite" }), recentVisits);
  const layout = make("div.live", cameras, make("section.stack", make("h2", "Arrivals"), arrivals));
  let cards = [], shownNames = null, replaced = new AbortController();

  watch(signal, () => {
    if (!server.cameras) return;
    const enlarged = server.cameras.filter(({ name }) => name === address().fields.camera);
    const shown = enlarged.length ? enlarged : server.cameras, names = JSON.stringify(shown.map(({ name }) => name));
    if (names !== shownNames) {
      replaced.abort();
      [replaced, shownNames] = [new AbortController(), names];
      const everyMs = 1000 / Math.min(MOST_FOR_ONE_CAMERA, PICTURES_A_SECOND / shown.length);
      cards = shown.map(({ name }) => cameraCard(name, AbortSignal.any([signal, replaced.signal]), everyMs));
      const none = notice("No cameras", "Start the server with --camera 0, or with --source door=rtsp://… for a network camera.");
      cameras.replaceChildren(...(cards.length ? cards.map(({ element }) => element) : [none]));
    }
    layout.classList.toggle("enlarged", enlarged.length > 0);
    cards.forEach((card, place) => card.update(shown[place], enlarged.length > 0));
  });
  return [make("h1", "Live"), layout];
}

function cameraCard(name, signal, everyMs) {
  const picture = screen(name, signal, everyMs), areas = make("div.areas"), caption = make("div.padded.stack.tight");
  picture.append(areas);

  function update(camera, isEnlarged) {
    const state = server.trouble ? "unknown" : camera.state === "up" && server.problems.length ? "failing" : camera.state;
    const names = camera.present.map((one) => one.name ?? (one.unclear ? "someone not seen clearly" : "a stranger"));
    const present = names.length ? `Here now: ${names.join(", ")}` : "Nobody is here.", paused = camera.state === "paused";
    const rate = state === "up" && camera.fps ? ` · ${Number(camera.fps.toPrecision(2))} fps${camera.is_behind ? ", dropping frames" : ""}` : "";
    areas.replaceChildren(...shadedAreas([...camera.configured.ignore, ...camera.drawn.ignore]));
    patch(caption, [
      make("div.row", make("h2.grow.name", name), make(`span.muted.state.${state}`, STATES[state] + rate)),
      make("p.muted", state === "unknown" ? "Who is here is not known." : camera.state === "up" ? present : "It is not watching."),
      make(
        "div.row",
        button(".quiet", isEnlarged ? "Show all" : "Enlarge", () => (isEnlarged ? closeField("camera") : openFields({ camera: name }))),
        button(".quiet", "Areas", () => openAreas(camera)),
        button(".quiet", paused ? "Resume" : "Pause", () => change(() => api(path`cameras/${name}`, { method: "PATCH", body: { paused: !paused } }))),
      ),
    ]);
  }

  return { element: make("section.card", picture, caption), update };
}

async function recentVisits() {
  const visits = await api(path`visits` + query({ limit: RECENT_VISITS }));
  if (!visits.length) return notice("Nobody yet", "Whoever comes before a camera shows here at once.");
  return make("ul.card.list", visits.map((visit) => visitEntry(visit, true)));
}
