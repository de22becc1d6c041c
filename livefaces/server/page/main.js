// Shows the screen and the dialog that the address names, and what is wrong with the server.

import { address, closeField } from "./address.js";
import { make, patch } from "./dom.js";
import { showLive } from "./live.js";
import { showPeople } from "./people.js";
import { openPerson } from "./person.js";
import { server, startFollowing, watch } from "./server.js";
import { openVisit } from "./visit.js";
import { showVisits } from "./visits.js";

const SCREENS = { live: showLive, visits: showVisits, people: showPeople };
const DIALOGS = { visit: openVisit, person: openPerson };
const SCROLL_PAUSE_MS = 200;
const main = document.querySelector("main"), banner = document.getElementById("banner"), open = new Map();
let leaving = new AbortController(), shownPlace = null, wantedTop = null, scrolling;

function show() {
  const { place, screen, tab, fields } = address();
  if (place !== shownPlace) {
    const name = Object.hasOwn(SCREENS, screen) ? screen : "live", isFirst = shownPlace === null;
    leaving.abort();
    [leaving, shownPlace, wantedTop] = [new AbortController(), place, history.state?.top ?? 0];
    open.clear();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    main.replaceChildren(...SCREENS[name](leaving.signal, tab));
    document.title = `${main.querySelector("h1").textContent} · livefaces`;
    if (!isFirst) main.focus({ preventScroll: true });
  }
  for (const kind in DIALOGS) showDialog(kind, fields[kind]);
}

function showDialog(kind, id) {
  const before = open.get(kind);
  if (before?.id === id) return;
  open.delete(kind);
  before?.close();
  if (!id) return;
  const dialog = { ...DIALOGS[kind](id), id };
  open.set(kind, dialog);
  dialog.signal.onabort = () => open.get(kind) === dialog && closeField(kind);
}

// A list arrives after the browser would have put the page back in its place.
history.scrollRestoration = "manual";
main.addEventListener("drawn", ({ target }) => {
  if (wantedTop === null || target.closest("form")) return;
  scrollTo(0, wantedTop);
  wantedTop = null;
});
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(() => wantedTop === null && history.replaceState({ ...history.state, top: scrollY }, ""), SCROLL_PAUSE_MS);
});

addEventListener("hashchange", show);
startFollowing();
show();
watch(new AbortController().signal, () => {
  const behind = server.cameras?.some((camera) => camera.is_behind) && "This machine cannot keep up, so it drops frames. Lower the cameras' size or frame rate.";
  patch(banner, (server.trouble ? [server.trouble] : [...server.problems, behind]).filter(Boolean).map((text) => make("p", text)));
});
