// The parts that every screen is made of.

import { address, setFields } from "./address.js";
import { path } from "./api.js";
import { make, patch } from "./dom.js";

const TOAST_MS = 6000, TYPING_PAUSE_MS = 250;

export const button = (selector, text, onclick) => make(`button${selector}`, { type: "button", onclick }, text);
export const field = (label, control) => make("label", label, control);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const loading = () => make("div.notice", { role: "status" }, make("p", "Loading…"));
export const clock = (iso) => new Date(iso).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
export const dayAndClock = (iso) => `${day(iso)}, ${clock(iso)}`;
export const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

export function day(iso) {
  const isToday = new Date(iso).toDateString() === new Date().toDateString();
  return isToday ? "Today" : new Date(iso).toLocaleDateString([], { weekday: "short", day: "numeric", month: "short" });
}

/** A day as 2027-01-31, so many days before today. */
export function isoDay(daysAgo = 0) {
  const now = new Date();
  return new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate() - daysAgo)).toISOString().slice(0, 10);
}

export function notice(title, advice, ...actions) {
  return make("div.card.notice", { key: "notice" }, make("h2", title), advice && make("p", advice), actions);
}

/** A picture that is asked for again at the next reading if it fails. */
export function face(src, alt = "") {
  const onerror = ({ target }) => Object.assign(target, { hasFailed: true, className: "face missing" });
  return src ? make("img.face", { alt, loading: "lazy", onerror, src }) : make("span.face");
}

export const captureFace = (id, alt) => face(id && path`captures/${id}/picture`, alt);
export const visitFace = (visit, number = 1) => face(path`visits/${visit.visit}/pictures/${number}`);
export const captioned = (picture, caption) => make("figure", picture, make("figcaption.muted", caption));

export function who({ name, unclear }) {
  return name ? make("span.name", name) : make("span.name.stranger", unclear ? "Not seen clearly" : "Stranger");
}

export function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  box.hidePopover();
  box.showPopover(); // anew, to lie over any dialog
  clearTimeout(box.timer);
  box.timer = setTimeout(() => box.hidePopover(), TOAST_MS);
}

/** Makes a change. Every view is then read anew, also if the reply was lost. */
export async function change(work, refused = (error) => toast(error.message)) {
  try {
    await work();
  } catch (error) {
    refused(error);
  }
  dispatchEvent(new Event("tried"));
}

/** How many of a list's items to show, which the address holds, and the button that shows more. */
export function paging(pageSize, most = 10_000) {
  const count = Math.min(Math.max(Math.floor(address().fields.count) || 0, pageSize), most);
  const more = (total, text = "Show more") => total > count && count < most && button("", text, () => setFields({ count: count + pageSize }));
  return { count, more };
}

/** A form whose controls are the address's fields of the same names. */
export function filterForm(signal, ...controls) {
  const form = make("form.row.filters", { onsubmit: (event) => event.preventDefault() }, controls);
  const show = () => {
    for (const control of form.elements) {
      if (control.name && (control !== document.activeElement || control.tagName === "SELECT")) control.value = address().fields[control.name] ?? "";
    }
  };
  form.oninput = ({ target }) => {
    const { name, value } = target, clears = Object.fromEntries((target.clears ?? []).map((other) => [other, null]));
    clearTimeout(target.timer);
    const apply = () => signal.aborted || setFields({ [name]: value, count: null, ...clears });
    if (target.type === "search") target.timer = setTimeout(apply, TYPING_PAUSE_MS);
    else apply();
  };
  addEventListener("hashchange", show, { signal });
  form.addEventListener("drawn", show);
  show();
  return form;
}

export const options = (texts) => Object.entries(texts).map(([value, text]) => make("option", { key: value, value }, text));

/** A form of one field of text. */
export function textForm(label, action, submit, defaultValue = "") {
  const input = make("input", { defaultValue, required: true, maxLength: 100, autocomplete: "off", autofocus: true });
  const onsubmit = (event) => {
    event.preventDefault();
    submit(event.target.elements[0].value);
  };
  return make("form.stack", { onsubmit }, field(label, input), make("button.primary", action));
}

/** A modal dialog. Its `signal` ends when it closes, and `attempt` makes a change with any refusal shown in it. */
export function openDialog(title) {
  const body = make("div.stack"), problem = make("div.problem.stack", { role: "alert" }), closing = new AbortController();
  const heading = make("h2.grow", title), close = () => dialog.close();
  const dialog = make("dialog", { ariaLabel: title }, make("div.stack", make("div.row", heading, button(".quiet", "Close", close)), body, problem));
  dialog.onclose = () => {
    closing.abort();
    dialog.remove();
  };
  document.body.append(dialog);
  dialog.showModal();

  function show(...content) {
    problem.replaceChildren();
    body.replaceChildren();
    patch(body, content);
    body.querySelector("[autofocus]")?.focus();
  }

  /** `remedies` gives, for a kind of refusal, what gets past it. That never takes the focus, which a second Enter would press. */
  async function attempt(work, remedies = {}) {
    if (dialog.ariaBusy) return;
    dialog.ariaBusy = true;
    problem.replaceChildren();
    await change(work, (error) => {
      if (!dialog.open) return toast(error.message);
      patch(problem, [make("p", error.message), make("div.row", remedies[error.remedy]?.(error))]);
      problem.scrollIntoView({ block: "nearest" });
    });
    dialog.ariaBusy = null;
  }

  const retitle = (text) => (heading.textContent = dialog.ariaLabel = text);
  body.oninput = () => problem.replaceChildren(); // a refusal was about the text as it stood
  return { body, show, attempt, close, retitle, signal: closing.signal };
}

/** Asks before a deletion. What is already gone counts as deleted. */
export function confirmDeletion(what, consequence, remove, done = () => {}) {
  const dialog = openDialog(`Delete ${what}?`);
  const confirmed = async () => {
    await remove().catch((error) => error.status === 404 || Promise.reject(error));
    dialog.close();
    toast(`Deleted ${what}.`);
    done();
  };
  dialog.show(
    make("p", `${consequence} This cannot be undone.`),
    make("div.row", button(".danger", "Delete for good", () => dialog.attempt(confirmed)), button("", "Keep", dialog.close)),
  );
}
