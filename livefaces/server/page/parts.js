// The parts that every screen is made of. Text only ever enters the page as text.

import { path, query, repeat, request } from "./api.js";

const TOAST_MS = 6000;
const PICTURE_WIDTHS = [480, 640, 960, 1280];

/** An element, as in `make("p.muted", {hidden: true}, "text")`. The properties may be left out. */
export function make(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...rest.flat().filter(Boolean));
  return element;
}

export const button = (selector, text, onclick) => make(`button${selector}`, { type: "button", onclick }, text);
export const field = (label, control) => make("label", label, control);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const problemBox = () => make("div.problem", { role: "alert" });
export const clock = (iso) => new Date(iso).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
export const dayAndClock = (iso) => `${day(iso)}, ${clock(iso)}`;

export function day(iso) {
  const isToday = new Date(iso).toDateString() === new Date().toDateString();
  return isToday ? "Today" : new Date(iso).toLocaleDateString([], { weekday: "short", day: "numeric", month: "short" });
}

export function notice(title, advice, ...actions) {
  return make("div.card.notice", make("h2", title), advice && make("p", advice), actions);
}

export function face(src) {
  const image = make("img.face", { alt: "", loading: "lazy", src });
  image.onerror = () => image.replaceWith(make("span.face"));
  return image;
}

export function who({ name, unclear }) {
  return name ? make("span.name", name) : make("span.name.stranger", unclear ? "Not seen clearly" : "Stranger");
}

export function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  clearTimeout(box.timer);
  box.timer = setTimeout(() => box.replaceChildren(), TOAST_MS);
}

/** Fills an area with what `build` gives. Meanwhile it says that it is loading, and after an error offers to retry. */
export async function load(area, build) {
  const turn = (area.turn = Symbol());
  if (!area.hasChildNodes()) area.append(make("div.notice", { role: "status" }, make("p", "Loading…")));
  const content = await build().catch((error) =>
    notice("That did not load", error.message, button("", "Try again", () => load(area, build))),
  );
  if (area.turn === turn) area.replaceChildren(...[content].flat().filter(Boolean));
}

/** A list that shows its first items, and the rest a page at a time. */
export function paged(list, items, pageSize, render) {
  const showMore = () => {
    list.append(...items.slice(list.children.length, list.children.length + pageSize).map(render));
    more.hidden = list.children.length >= items.length;
  };
  const more = button("", "Show more", showMore);
  showMore();
  return more;
}

/** A modal dialog. Its `signal` ends when it closes, and `attempt` runs a request with any refusal shown in it. */
export function openDialog(title) {
  const body = make("div.stack"), problem = problemBox(), closing = new AbortController();
  const close = () => dialog.close();
  const heading = make("div.row", make("h2.grow", title), button(".quiet", "Close", close));
  const dialog = make("dialog", { ariaLabel: title }, make("div.stack", heading, problem, body));
  dialog.onclose = () => {
    closing.abort();
    dialog.remove();
  };
  document.body.append(dialog);
  dialog.showModal();

  function show(...content) {
    problem.replaceChildren();
    body.replaceChildren(...content.filter(Boolean));
    body.querySelector("[autofocus]")?.focus();
  }

  /** `remedies` gives, for a kind of refusal, the buttons that get past it. */
  async function attempt(work, remedies = {}) {
    const buttons = [...body.querySelectorAll("button")], focused = document.activeElement;
    problem.replaceChildren();
    buttons.forEach((one) => (one.disabled = true));
    try {
      await work();
    } catch (error) {
      problem.append(make("p", error.message), ...(remedies[error.remedy]?.(error) ?? []));
    }
    buttons.forEach((one) => (one.disabled = false));
    if (problem.hasChildNodes()) focused.focus(); // never an override, which a second Enter would press
  }

  return { show, attempt, close, signal: closing.signal };
}

export function confirmDeletion(what, consequence, remove) {
  const dialog = openDialog(`Delete ${what}?`);
  const confirmed = () => dialog.attempt(() => remove().then(dialog.close));
  dialog.show(
    make("p", `${consequence} This cannot be undone.`),
    make("div.row", button(".danger", "Delete for good", confirmed), button("", "Keep", dialog.close)),
  );
}

/** A form of one name field. */
export function nameForm(label, action, submit, value = "") {
  const input = make("input", { value, required: true, maxLength: 100, autocomplete: "off", autofocus: true });
  const onsubmit = (event) => {
    event.preventDefault();
    submit(input.value);
  };
  return make("form.stack", { onsubmit }, field(label, input), make("button.primary", action));
}

/** A camera's picture. The next is asked for only when the last has come, so a slow link just gets fewer. */
export function screen(camera, signal, everyMs) {
  const image = make("img", { alt: `The picture from ${camera}`, hidden: true }), trouble = make("p", "Connecting…");
  const box = make("div.screen", image, trouble);
  repeat(signal, everyMs, async () => {
    const { top, bottom, width: shown } = box.getBoundingClientRect();
    if (!box.isConnected || bottom < 0 || top > innerHeight) return;
    const width = PICTURE_WIDTHS.find((one) => one >= shown) ?? PICTURE_WIDTHS.at(-1), before = image.src;
    try {
      const reply = await request(path`cameras/${camera}/picture` + query({ width }), { signal });
      image.src = URL.createObjectURL(await reply.blob());
      [image.hidden, trouble.hidden] = [false, true];
      URL.revokeObjectURL(before);
    } catch (error) {
      [image.hidden, trouble.hidden, trouble.textContent] = [true, false, error.message];
    }
  });
  signal.addEventListener("abort", () => URL.revokeObjectURL(image.src));
  return box;
}
