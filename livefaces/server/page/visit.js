// One visit: its line in a list, and the dialog that shows, names and deletes it.

import { api, path } from "./api.js";
import { button, clock, confirmDeletion, counted, dayAndClock, face, make, nameForm, openDialog, toast, who } from "./parts.js";

export const visitFace = (visit, number = 1) => face(path`visits/${visit.visit}/pictures/${number}`);

function stay({ left, seconds }) {
  if (!left) return "here now";
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function visitEntry(visit, changed) {
  const text = make("span.grow", who(visit), make("div.muted", `${visit.camera} · ${stay(visit)}`));
  const time = make("time", { dateTime: visit.arrived }, clock(visit.arrived));
  return make("li", button(".entry", [visitFace(visit), text, time], () => openVisit(visit, changed)));
}

export function deleteVisits(visits, done) {
  const what = visits.length === 1 ? "this visit" : `these ${visits.length} visits`;
  confirmDeletion(what, "The pictures go too.", async () => {
    await api(path`visit-removals`, { method: "POST", body: { visits: visits.map((one) => one.visit) } });
    toast(`Deleted ${counted(visits.length, "visit")}.`);
    done();
  });
}

export function openVisit(visit, changed) {
  const dialog = openDialog(visit.name ?? "Who is this?");
  const done = () => {
    dialog.close();
    changed();
  };

  function give(name, options = {}) {
    const work = async () => {
      const named = await api(path`visits/${visit.visit}/name`, { method: "POST", body: { name, ...options } });
      const enrolled = `Enrolled ${named.name}, and named ${counted(named.other_visits + 1, "visit")}.`;
      toast([options.enroll === false ? `Named this visit ${named.name}.` : enrolled, ...named.warnings].join(" "));
      done();
    };
    const nameOnly = () => button("", "Name without enrolling", () => give(name, { enroll: false }));
    const anyway = () => button("", `Enrol as ${name} anyway`, () => give(name, { force: true }));
    dialog.attempt(work, { force: () => [nameOnly(), anyway()], enroll: () => [nameOnly()] });
  }

  function takeBack() {
    dialog.attempt(async () => {
      const { name, captures, other_visits } = await api(path`visits/${visit.visit}/name`, { method: "DELETE" });
      if (name) toast(`Took ${counted(other_visits + 1, "visit")} and ${counted(captures, "capture")} back from ${name}.`);
      done();
    });
  }

  function suggestion({ nearest, is_near_miss }) {
    const hint = is_near_miss ? "The nearest name, and a close one." : "The nearest name, but not a close one.";
    return make("div.row", button(is_near_miss ? ".primary" : "", `It is ${nearest}`, () => give(nearest)), make("span.muted", hint));
  }

  dialog.show(make("p.muted", "Loading…"));
  dialog.attempt(async () => {
    const detail = await api(path`visits/${visit.visit}`);
    const life = detail.live ? " · moved like a live face" : "";
    dialog.show(
      make("div.faces", Array.from({ length: detail.pictures }, (_, place) => visitFace(visit, place + 1))),
      make("p.muted", `${dayAndClock(detail.arrived)} · ${detail.camera} · ${stay(detail)}${life}`),
      detail.nearest && suggestion(detail),
      detail.name ? button("", `Not ${detail.name}`, takeBack) : nameForm("Their name", "Name and enrol", give),
      button(".quiet.danger", "Delete this visit", () => deleteVisits([visit], done)),
    );
  });
}
