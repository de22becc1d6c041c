// One visit: its line in a list, and the dialog that shows, names, corrects and deletes it.

import { openFields } from "./address.js";
import { api, path } from "./api.js";
import { make } from "./dom.js";
import { button, captioned, captureFace, clock, confirmDeletion, counted, day, dayAndClock, openDialog, textForm, toast, visitFace, who } from "./parts.js";
import { follow } from "./server.js";

const NAMED = { camera: "", hand: " · named by hand", along: " · named along with another visit" };

function facts({ camera, left, seconds, position, named_by }) {
  const length = seconds < 90 ? `${Math.round(seconds)} s` : seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
  const place = position === null ? "" : ` at ${new Date(1000 * position).toISOString().slice(11, 19)}`;
  return `${camera}${place} · ${left ? length : "here now"}${NAMED[named_by] ?? ""}`;
}

export function visitEntry(visit, withDay = false) {
  const text = make("span.grow", who(visit), make("div.muted", facts(visit)));
  const time = make("time", { dateTime: visit.arrived }, withDay && day(visit.arrived) !== "Today" && make("div", day(visit.arrived)), clock(visit.arrived));
  return make("li", { key: visit.visit }, button(".entry", [visitFace(visit), text, time], () => openFields({ visit: visit.visit })));
}

export function deleteVisits(visits, done) {
  const remove = () => api(path`visit-removals`, { method: "POST", body: { visits: visits.map((one) => one.visit) } });
  confirmDeletion(visits.length === 1 ? "this visit" : `these ${visits.length} visits`, "The pictures go too.", remove, done);
}

/** Names a visit, with any refusal and the ways past it shown in the dialog. `nameOnly` names without enrolling. */
export function giveName(dialog, visit, name, nameOnly, options = {}) {
  const work = async () => {
    const named = await api(path`visits/${visit}/name`, { method: "POST", body: { name, ...options } });
    const enrolled = `Enrolled ${named.name}, and named ${counted(named.other_visits + 1, "visit")}.`;
    toast([options.enroll === false ? `Named this visit ${named.name}.` : enrolled, ...named.warnings].join(" "));
    dialog.close();
  };
  const again = (other, more) => giveName(dialog, visit, other, nameOnly, more);
  const unenrolled = () => nameOnly?.(name) ?? button("", "Name without enrolling", () => again(name, { enroll: false }));
  dialog.attempt(work, {
    enroll: unenrolled,
    force: ({ matches }) => [matches && button("", `Add to ${matches}`, () => again(matches)), unenrolled(), button(".danger", `Enrol as ${name} anyway`, () => again(name, { force: true }))],
  });
}

export const sideBySide = (visit, name, capture) => make("div.faces.two", captioned(visitFace(visit), "This visitor"), captioned(captureFace(capture), name));

export function openVisit(id) {
  const dialog = openDialog("A visit"), give = (name) => giveName(dialog, id, name);
  const takeBack = async () => {
    const { name, captures, other_visits } = await api(path`visits/${id}/name`, { method: "DELETE" });
    if (name) toast(`Took ${counted(other_visits + 1, "visit")} and ${counted(captures, "capture")} back from ${name}.`);
  };

  follow(dialog.signal, dialog.body, async () => {
    const visit = await api(path`visits/${id}`), { name, nearest } = visit;
    const pictures = make("div.faces", Array.from({ length: visit.pictures }, (_, place) => visitFace(visit, place + 1)));
    const suggestion = visit.is_near_miss && make("div.stack", { key: nearest }, sideBySide(visit, nearest, visit.nearest_capture), button("", `It is ${nearest}`, () => give(nearest)));
    dialog.retitle(name ?? "Who is this?");
    return [
      visit.has_clip && make("img.clip", { alt: "The scene around the arrival", src: path`visits/${id}/clip` }),
      suggestion || pictures,
      make("p.muted", `${dayAndClock(visit.arrived)} · ${facts(visit)}${visit.live ? " · moved like a live face" : ""}`),
      name && make("div.stack", { key: `not ${name}` }, button("", `Not ${name}`, () => dialog.attempt(takeBack))),
      textForm(name ? "Another name" : "Their name", "Name and enrol", give),
      button(".quiet.danger", "Delete this visit", () => deleteVisits([visit], dialog.close)),
    ];
  });
  return dialog;
}
