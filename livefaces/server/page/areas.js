// Drawing the areas of a camera's picture in which faces do not count.

import { api, path } from "./api.js";
import { make, patch, placed } from "./dom.js";
import { button, field, openDialog } from "./parts.js";
import { screen } from "./screen.js";
import { server, watch } from "./server.js";

const PICTURE_EVERY_MS = 150, SMALLEST_SHARE = 0.02, DIGITS = 3;

export const shadedAreas = (areas) => areas.map((area) => placed(make("div.area"), area));

export function openAreas({ name, drawn, configured }) {
  const dialog = openDialog(`Where faces count at ${name}`), picture = screen(name, dialog.signal, PICTURE_EVERY_MS);
  const layer = make("div.areas.drawing", { role: "img", ariaLabel: "The areas to ignore" }), removals = make("div.row");
  const sketch = make("div.area"), smallest = make("input", { type: "number", min: 0, max: 7680, value: drawn.min_face });
  let start = null;

  // Each change starts from what the server has now, which another device may just have added to.
  const save = (changes) =>
    dialog.attempt(async () => {
      const now = (await api(path`cameras`)).find((one) => one.name === name) ?? { drawn };
      ({ drawn } = await api(path`cameras/${name}`, { method: "PATCH", body: changes(now.drawn.ignore) }));
      Object.assign(server.cameras.find((one) => one.name === name) ?? {}, { drawn });
    });
  const without = (areas, area) => areas.filter((one) => String(one) !== String(area));

  function draw() {
    ({ drawn, configured } = server.cameras.find((one) => one.name === name) ?? { drawn, configured });
    const numbered = drawn.ignore.map((area, place) => placed(make("div.area", `${place + 1}`), area));
    layer.replaceChildren(...shadedAreas(configured.ignore), ...numbered, ...(start ? [sketch] : []));
    const removal = (area, place) => Object.assign(button("", `Remove area ${place + 1}`, () => save((all) => ({ ignore: without(all, area) }))), { key: String(area) });
    patch(removals, drawn.ignore.map(removal));
  }

  function point({ clientX, clientY }) {
    const { left, top, width, height } = layer.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((share) => Math.min(Math.max(share, 0), 1));
  }

  function dragged(event) {
    const [x, y] = point(event), [fromX, fromY] = start;
    return [Math.min(x, fromX), Math.min(y, fromY), Math.abs(x - fromX), Math.abs(y - fromY)].map((share) => Number(share.toFixed(DIGITS)));
  }

  layer.onpointerdown = (event) => {
    layer.setPointerCapture(event.pointerId);
    start = point(event);
    layer.append(placed(sketch, dragged(event)));
  };
  layer.onpointermove = (event) => start && placed(sketch, dragged(event));
  layer.onpointercancel = () => (start = null);
  layer.onpointerup = (event) => {
    const area = start && dragged(event);
    start = null;
    if (area && Math.min(area[2], area[3]) >= SMALLEST_SHARE) save((all) => ({ ignore: [...without(all, area), area] }));
  };
  smallest.onchange = () => smallest.reportValidity() && save(() => ({ min_face: Number(smallest.value) }));

  picture.append(layer);
  const width = server.cameras.find((one) => one.name === name)?.size?.[0];
  dialog.show(
    make("p.muted", "Drag over a television, a poster or the pavement. A face centred there is not followed, named or stored."),
    picture,
    removals,
    field(`Smallest face, in pixels${width ? ` of the picture's ${width}` : ""}`, smallest),
    (configured.ignore.length > 0 || configured.min_face > 0) && make("p.muted", "The server's configuration has settings of its own, which also apply."),
  );
  watch(dialog.signal, draw);
}
