// A camera's picture. The next is asked for only when the last has come, so a slow link just gets fewer.

import { path, picture, query, repeat } from "./api.js";
import { make } from "./dom.js";

const WIDTHS = [480, 640, 960, 1280, 1920], WITHIN_MS = 4500;
const MOST_AT_ONCE = 3; // a browser has six connections, and the rest of the page needs some
const waiting = [];
let onTheirWay = 0;

async function inTurn(work) {
  if (onTheirWay < MOST_AT_ONCE) onTheirWay++;
  else await new Promise((resolve) => waiting.push(resolve));
  await work();
  if (waiting.length) waiting.shift()();
  else onTheirWay--;
}

/** It takes the picture's own shape. `everyMs` is the shortest time from one picture to the next. */
export function screen(camera, signal, everyMs) {
  const image = make("img", { alt: `The picture from ${camera}`, hidden: true, draggable: false }), trouble = make("p", "Connecting…");
  const box = make("div.screen", image, trouble);
  image.onload = () => box.style.setProperty("--shape", image.naturalWidth / image.naturalHeight);

  async function fetchPicture() {
    const { top, bottom, width: shown } = box.getBoundingClientRect();
    if (!box.isConnected || bottom < 0 || top > innerHeight) return;
    const width = WIDTHS.find((one) => one >= shown) ?? WIDTHS.at(-1), before = image.src;
    try {
      image.src = URL.createObjectURL(await picture(path`cameras/${camera}/picture` + query({ width }), { signal, withinMs: WITHIN_MS }));
      [image.hidden, trouble.hidden] = [false, true];
      URL.revokeObjectURL(before);
    } catch (error) {
      [image.hidden, trouble.hidden, trouble.textContent] = [true, false, error.status ? error.message : "No picture arrives."];
    }
  }

  repeat(signal, everyMs, () => inTurn(fetchPicture));
  signal.addEventListener("abort", () => URL.revokeObjectURL(image.src));
  return box;
}
