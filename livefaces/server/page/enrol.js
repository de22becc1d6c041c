// Enrolling: by upload, by the phone's camera, or guided at one of the server's cameras.

import { Refusal, api, path, repeat } from "./api.js";
import { button, field, make, openDialog, screen, toast } from "./parts.js";

const GUIDE_EVERY_MS = 200, PICTURE_EVERY_MS = 80, MOST_FACES_OFFERED = 10;

export function openEnrolment(knownName, changed) {
  const dialog = openDialog(knownName ? `Add a capture of ${knownName}` : "Add a person");
  const name = make("input", { value: knownName, required: true, maxLength: 100, autocomplete: "off", autofocus: true });
  const atCameras = make("div.stack");
  const withName = (work) => () => name.reportValidity() && work();
  const done = (message) => {
    toast(message);
    dialog.close();
    changed();
  };

  function upload(files, fields = {}) {
    const body = new FormData();
    for (const [key, value] of Object.entries({ name: name.value, ...fields })) body.append(key, value);
    for (const file of files) body.append("image", file);
    const work = async () => {
      const enrolled = await api(path`people`, { method: "POST", body });
      done([`Enrolled ${enrolled.name}.`, ...enrolled.warnings].join(" "));
    };
    const pick = (_, place) => button("", `Face ${place + 1} from the left`, () => upload(files, { ...fields, face: place + 1 }));
    dialog.attempt(work, {
      force: () => [button("", "Enrol anyway", () => upload(files, { ...fields, force: true }))],
      face: (error) => Array.from({ length: Math.min(error.message.match(/\d+/)[0], MOST_FACES_OFFERED) }, pick),
    });
  }

  function picker(selector, text, properties) {
    const input = make("input", { type: "file", accept: "image/*", hidden: true, ...properties });
    if (properties.capture) input.setAttribute("capture", properties.capture);
    input.onchange = () => {
      upload([...input.files]);
      input.value = "";
    };
    return [button(selector, text, withName(() => input.click())), input];
  }

  function showChoices() {
    dialog.show(
      !knownName && field("Name", name),
      make("p.muted", "One clear picture is enough: facing the camera, in good light, without makeup or sunglasses."),
      make("div.row", picker(".primary.grow", "Upload a photo", { multiple: true }), picker(".grow", "Take a photo", { capture: "user" })),
      atCameras,
    );
  }

  function guide(camera, force = false) {
    const work = async () => {
      const ending = await sit(dialog, camera, { name: name.value, force }).finally(showChoices);
      if (ending.state === "refused") throw new Refusal(ending.message, ending.remedy);
      if (ending.state === "enrolled") done(ending.message);
    };
    dialog.attempt(work, { force: () => [button("", "Enrol anyway", () => guide(camera, true))] });
  }

  showChoices();
  const offer = (camera) => button("", `Look into ${camera.name}`, withName(() => guide(camera.name)));
  api(path`cameras`).then(
    (cameras) => atCameras.append(...cameras.filter((camera) => camera.state === "up").map(offer)),
    (error) => atCameras.append(make("p.muted", error.message)),
  );
}

/** Shows a guided sitting until it ends, and returns its last state. */
async function sit(dialog, camera, body) {
  const url = path`cameras/${camera}/sitting`, over = new AbortController();
  const signal = AbortSignal.any([over.signal, dialog.signal]);
  const tell = (method, suffix = "") => api(url + suffix, { method }).catch((error) => toast(error.message));
  let state = await api(url, { method: "POST", body });
  const instruction = make("p.name", { role: "status" }, state.message), bar = make("progress", { value: 0, ariaLabel: "Holding still" });
  const actions = [button(".primary", "Take it now", () => tell("POST", "/take")), button("", "Cancel", () => tell("DELETE"))];
  dialog.show(screen(camera, signal, PICTURE_EVERY_MS), instruction, bar, make("div.row", actions));
  try {
    await repeat(signal, GUIDE_EVERY_MS, async () => {
      state = await api(url);
      [instruction.textContent, bar.value] = [state.message, state.progress];
      if (!["guiding", "storing"].includes(state.state)) over.abort();
    });
  } finally {
    over.abort();
    if (state.state === "guiding") tell("DELETE");
  }
  return state;
}
