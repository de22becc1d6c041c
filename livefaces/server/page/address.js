// The address holds the view: its screen, its filters, how much of a list shows, and what is open in a dialog.

import { query } from "./api.js";

export function address() {
  const [place, fields] = location.hash.slice(1).split("?");
  const [screen, tab] = place.split("/");
  return { place, screen, tab, fields: Object.fromEntries(new URLSearchParams(fields)) };
}

const withFields = (changes) => `#${address().place}${query({ ...address().fields, ...changes })}`;

/** Changes some fields in place. */
export function setFields(changes) {
  history.replaceState(history.state, "", withFields(changes));
  dispatchEvent(new Event("hashchange"));
}

/** Changes some fields in a step that Back takes back. */
export function openFields(changes) {
  history.replaceState({ ...history.state, top: scrollY }, "");
  history.pushState({ isStep: true }, "", withFields(changes));
  dispatchEvent(new Event("hashchange"));
}

export function closeField(name) {
  if (!address().fields[name]) return;
  if (history.state?.isStep) history.back();
  else setFields({ [name]: null });
}
