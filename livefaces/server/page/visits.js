// The Visits screen: the timeline, near misses, strangers by person, and attendance.

import { address, openFields } from "./address.js";
import { api, download, path, query } from "./api.js";
import { showAttendance } from "./attendance.js";
import { make, patch } from "./dom.js";
import { button, change, counted, day, dayAndClock, field, filterForm, notice, openDialog, options, paging, textForm, toast, visitFace, who } from "./parts.js";
import { follow, server, watch } from "./server.js";
import { deleteVisits, giveName, sideBySide, visitEntry } from "./visit.js";

const PAGE = 50, GROUPS_A_PAGE = 24, FACES_A_GROUP = 3, VISITS_COMPARED = 12;
const PERIODS = { "": "All that is kept", "1h": "The last hour", today: "Today", "7d": "The last 7 days" };
const TABS = {
  timeline: { title: "Timeline", show: showTimeline },
  missed: { title: "Near misses", show: (signal) => [follow(signal, make("div.stack"), nearMisses)] },
  strangers: { title: "Strangers", show: (signal) => [filterForm(signal, periodField()), follow(signal, make("div.stack"), strangers, about)] },
  attendance: { title: "Attendance", show: showAttendance },
};

export function showVisits(signal, asked) {
  const tab = Object.hasOwn(TABS, asked) ? asked : "timeline";
  const links = Object.entries(TABS).map(([key, { title }]) => make("a", { href: `#visits/${key}`, ariaCurrent: key === tab ? "page" : null }, title));
  return [make("div.row", make("h1.grow", "Visits"), make("div.tabs", links)), ...TABS[tab].show(signal)];
}

const periodField = () => field("When", make("select", { name: "since", clears: ["on"] }, options(PERIODS)));
const about = () => [filters(), address().fields.count];

function filters() {
  const { since, on, camera, search } = address().fields;
  return { since: since === "today" ? new Date(new Date().setHours(0, 0, 0, 0)).toISOString() : since, on, camera, search };
}

function showTimeline(signal) {
  const cameras = make("select", { name: "camera" });
  watch(signal, () => {
    const names = [...(server.cameras ?? []).map(({ name }) => name), address().fields.camera].filter(Boolean);
    patch(cameras, [options({ "": "All" }), options(Object.fromEntries(names.map((name) => [name, name])))]);
  });
  const form = filterForm(
    signal,
    periodField(),
    field("Or one day", make("input", { name: "on", type: "date", clears: ["since"] })),
    field("Camera", cameras),
    field("Who", make("input", { name: "search", type: "search", placeholder: "Anyone", maxLength: 100, autocomplete: "off" })),
    button("", "Download CSV", () => change(() => download(path`visits.csv` + query(filters())))),
  );
  return [form, follow(signal, make("div.stack"), timeline, about)];
}

async function timeline() {
  const { count, more } = paging(PAGE, 9999), visits = await api(path`visits` + query({ ...filters(), limit: count + 1 }));
  if (!visits.length) {
    const isFiltered = Object.values(filters()).some(Boolean);
    return notice("No visits", isFiltered ? "None match. Try a longer period, or anyone." : "Whoever comes before a camera is listed here.");
  }
  const days = [...Map.groupBy(visits.slice(0, count), ({ arrived }) => new Date(arrived).toDateString())];
  const section = ([key, own]) => make("section.stack", { key }, make("h2", day(own[0].arrived)), make("ul.card.list", own.map((visit) => visitEntry(visit))));
  return [days.map(section), more(visits.length, "Show earlier visits")];
}

async function nearMisses() {
  const found = await api(path`near-misses`);
  if (!found.length) return notice("No near misses", "A visitor who almost passed for someone enrolled shows here, to be confirmed.");

  function card({ visit, name, person, capture }) {
    const confirm = () => {
      const dialog = openDialog(`Naming ${name}`);
      dialog.show(sideBySide(visit, name, capture));
      giveName(dialog, visit.visit, name);
    };
    const refuse = () => change(() => api(path`visits/${visit.visit}/refusal`, { method: "POST", body: { person } }));
    return make(
      "li.card.padded.stack",
      { key: `${visit.visit} ${person}` },
      sideBySide(visit, name, capture),
      make("p.muted", `${dayAndClock(visit.arrived)} · ${visit.camera}`),
      make("div.row", button(".primary.grow", `It is ${name}`, confirm), button("", `Not ${name}`, refuse), button(".quiet", "Open", () => openFields({ visit: visit.visit }))),
    );
  }

  return [make("p.muted", "Confirming one adds a capture from that camera, so the person is recognised there from then on."), make("ul.groups", found.map(card))];
}

async function strangers() {
  const groups = await api(path`strangers` + query({ since: filters().since })), { count, more } = paging(GROUPS_A_PAGE);
  if (!groups.length) return notice("No strangers", "Everyone who came in this period has a name.");
  const card = (visits) =>
    make(
      "li.card.padded.stack",
      { key: visits.at(-1).visit },
      make("div.faces", visits.slice(0, FACES_A_GROUP).map((visit) => visitFace(visit))),
      make("div", who(visits[0]), make("p.muted", `${counted(visits.length, "visit")} · latest: ${dayAndClock(visits[0].arrived)}`)),
      make("div.row", button(".primary.grow", "Name", () => nameGroup(visits)), button(".danger", "Delete", () => deleteVisits(visits))),
    );
  return [make("ul.groups", groups.slice(0, count).map(card)), more(groups.length)];
}

/** Enrols from the group's best picture, or names the visits that it shows without enrolling. */
function nameGroup(visits) {
  const dialog = openDialog("Who is this?"), shown = visits.slice(0, VISITS_COMPARED);
  const nameAll = (name) => async () => {
    const count = await api(path`visit-namings`, { method: "POST", body: { visits: shown.map((one) => one.visit), name } });
    toast(`Named ${counted(count, "visit")} ${name}.`);
    dialog.close();
  };
  const nameOnly = (name) => button("", `Name ${counted(shown.length, "visit")} without enrolling`, () => dialog.attempt(nameAll(name)));
  dialog.attempt(async () => {
    const details = await Promise.all(shown.map(({ visit }) => api(path`visits/${visit}`)));
    const best = details.reduce((one, other) => (other.quality > one.quality ? other : one));
    const give = (name) => giveName(dialog, best.visit, name, nameOnly);
    dialog.show(
      best.is_near_miss && [sideBySide(best, best.nearest, best.nearest_capture), button("", `It is ${best.nearest}`, () => give(best.nearest))],
      make("div.faces.small", [best, ...details.filter((one) => one !== best)].map((visit) => visitFace(visit))),
      textForm("Their name", "Name and enrol", give),
    );
  });
}
