// Shows the screen that the address names.

import { showLive } from "./live.js";
import { showPeople } from "./people.js";
import { showVisits } from "./visits.js";

const SCREENS = { live: showLive, visits: showVisits, people: showPeople };
const main = document.querySelector("main");
let leaving = new AbortController();

function show() {
  const [asked, part] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(SCREENS, asked) ? asked : "live";
  leaving.abort();
  leaving = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  main.replaceChildren(...SCREENS[name](leaving.signal, part));
  document.title = `${main.querySelector("h1").textContent} · livefaces`;
}

addEventListener("hashchange", () => {
  show();
  main.focus();
});
show();
