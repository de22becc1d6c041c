// Enrolling: by upload, by the phone's camera, or guided at one of the server's cameras.
// A refusal, and any way past it, is about one face, which is shown with it.

import { api, path, query, repeat } from "./api.js";
import { make, patch, placed } from "./dom.js";
import { button, change, counted, face, field, openDialog, toast, visitFace } from "./parts.js";
import { screen } from "./screen.js";
import { server, watch } from "./server.js";

const GUIDE_EVERY_MS = 200, PICTURE_EVERY_MS = 80, VISITS_OFFERED = 30;

const outcome = ({ name, warnings, is_new }) => (is_new ? [`Enrolled ${name}.`, ...warnings].join(" ") : `${name} is already enrolled from this photo.`);

/** The ways past a clash. `enrol` takes a name, and whether to force it. */
const pastClash = (name, enrol) => ({ matches }) => [
  matches && button("", `Add to ${matches}`, () => enrol(matches, false)),
  button(".danger", "Enrol anyway", () => enrol(name, true)),
];

export function openEnrolment(knownName) {
  const dialog = openDialog(knownName ? `Add a capture of ${knownName}` : "Add a person");
  const name = make("input", { value: knownName, required: true, maxLength: 100, autocomplete: "off", autofocus: true }), atCameras = make("div.stack");
  const withName = (work) => () => name.reportValidity() && work();
  const done = (enrolled) => {
    if (!enrolled) return;
    dialog.close();
    offerEarlierVisits(enrolled.name);
  };

  async function upload(files) {
    let last = null;
    const each = async () => {
      for (const file of files) last = (await enrolPhoto(name.value, file, files.length > 1)) ?? last;
    };
    await dialog.attempt(each);
    done(last);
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

  const withoutPhoto = () => api(path`groups`, { method: "POST", body: { group: group.value, names: [name.value] } }).then(dialog.close);
  const group = make("input", { required: true, maxLength: 100, autocomplete: "off" });
  dialog.show(
    !knownName && field("Name", name),
    make("p.muted", "One clear picture is enough: facing the camera, in good light, without makeup or sunglasses."),
    make("div.row", picker(".primary.grow", "Upload a photo", { multiple: true }), picker(".grow", "Take a photo", { capture: "user" })),
    atCameras,
    !knownName && make("details", make("summary", "There is no photo yet"), make("div.stack", field("Group", group), button("", "Put on its list", withName(() => group.reportValidity() && dialog.attempt(withoutPhoto))))),
  );
  const offer = (camera) => button("", `Look into ${camera.name}`, withName(() => guide(camera.name, name.value, done)));
  watch(dialog.signal, () => patch(atCameras, (server.cameras ?? []).filter((camera) => camera.state === "up").map(offer)));
}

function form(fields) {
  const body = new FormData();
  for (const [key, value] of Object.entries(fields)) if (value) body.append(key, value);
  return { method: "POST", body };
}

/** Enrols one photo. If it is refused, it is shown with the cause, and this gives null unless the user gets past that. */
async function enrolPhoto(name, image, isOneOfMany) {
  const send = async (fields) => {
    const enrolled = await api(path`people`, form({ name, image, ...fields }));
    toast(outcome(enrolled));
    return enrolled;
  };
  try {
    return await send();
  } catch (refusal) {
    if (!refusal.status || !(refusal.remedy || isOneOfMany)) throw Object.assign(refusal, { message: `${image.name}: ${refusal.message}` });
    const { picture, faces } = await api(path`faces`, form({ image })).catch((error) => (refusal.remedy ? Promise.reject(error) : { faces: [] }));
    const dialog = openDialog(image.name), photo = make("div.photo");
    let enrolled = null;
    const remediesFor = (number) => ({ force: pastClash(name, (other, force) => choose(number, { name: other, force })) });

    function choose(number, fields = {}) {
      dialog.attempt(async () => {
        draw(number);
        enrolled = await send({ face: number, ...fields });
        dialog.close();
      }, remediesFor(number));
    }

    function draw(chosen) {
      const box = (shares, place) => placed(make(`button.pick${place + 1 === chosen ? ".chosen" : ""}`, { ariaLabel: `Face ${place + 1}`, onclick: () => choose(place + 1) }), shares);
      photo.replaceChildren(...(picture ? [make("img", { src: picture, alt: image.name }), ...faces.map(box)] : []));
    }

    dialog.show(photo, refusal.remedy === "face" && make("p", `Tap the face of ${name}.`), button(".quiet", "Leave this photo out", dialog.close));
    draw(refusal.remedy === "face" ? 0 : 1);
    if (refusal.remedy !== "face") dialog.attempt(() => Promise.reject(refusal), remediesFor(1));
    return new Promise((resolve) => (dialog.signal.onabort = () => resolve(enrolled)));
  }
}

/** Guides someone at a camera, and then shows the capture. Nothing is stored until the user confirms it. */
function guide(camera, name, done) {
  const dialog = openDialog(`${name} at ${camera}`);
  let id = null;
  const url = (suffix = "") => path`cameras/${camera}/sitting` + suffix + query({ id });
  const cancel = () => id && api(url(), { method: "DELETE", keepalive: true }).catch(() => {}); // unwatched, it ends by itself
  dialog.signal.onabort = cancel;
  addEventListener("pagehide", cancel, { signal: dialog.signal });

  function confirm(name, force) {
    const work = async () => {
      const enrolled = await api(url("/confirm"), { method: "POST", body: { name, force } });
      toast(enrolled.is_new ? outcome(enrolled) : `Enrolled ${enrolled.name}.`);
      dialog.close();
      done(enrolled);
    };
    dialog.attempt(work, { force: pastClash(name, confirm) });
  }

  async function start() {
    id = null;
    const again = button("", "Try again", () => dialog.attempt(start));
    dialog.show(again);
    ({ id } = await api(url(), { method: "POST", body: {} }));
    if (dialog.signal.aborted) return cancel();
    const over = new AbortController(), signal = AbortSignal.any([over.signal, dialog.signal]);
    const instruction = make("p.name", { role: "status" }, "Look at the camera."), bar = make("progress", { value: 0, ariaLabel: "Holding still" });
    dialog.show(screen(camera, signal, PICTURE_EVERY_MS), instruction, bar, button(".primary", "Take it now", () => dialog.attempt(() => api(url("/take"), { method: "POST" }))));
    repeat(signal, GUIDE_EVERY_MS, async () => {
      const { state, message, progress } = await api(url()).catch((error) => ({ state: error.status ? "over" : "guiding", message: error.message, progress: 0 }));
      [instruction.textContent, bar.value] = [message, progress];
      if (state === "guiding") return;
      over.abort();
      const isCaptured = state === "captured";
      dialog.show(isCaptured && make("div.faces.two", face(url("/picture"), "The capture")), make("p", message), make("div.row", isCaptured && button(".primary", `Enrol as ${name}`, () => confirm(name, false)), again));
    });
  }

  dialog.attempt(start);
}

/** Offers the unnamed visits that the camera would have named, had this person been enrolled then. */
export function offerEarlierVisits(name, wasAsked = false) {
  change(async () => {
    const visits = (await api(path`likely-visits` + query({ name }))).slice(0, VISITS_OFFERED);
    if (!visits.length) return wasAsked && toast(`No unnamed visit looks like ${name}.`);
    const dialog = openDialog(`Was this ${name}?`);
    const nameThem = async () => {
      await api(path`visit-namings`, { method: "POST", body: { visits: visits.map((one) => one.visit), name } });
      toast(`Named ${counted(visits.length, "visit")} ${name}.`);
      dialog.close();
    };
    dialog.show(
      make("p", `${counted(visits.length, "earlier visit")} had no name.`),
      make("div.faces.small", visits.map((visit) => visitFace(visit))),
      make("div.row", button(".primary", `Name ${counted(visits.length, "visit")}`, () => dialog.attempt(nameThem)), button("", "Leave them", dialog.close)),
    );
  });
}
