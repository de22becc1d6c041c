// The Visits screen: the timeline, strangers by person, and attendance.

import { api, path, query } from "./api.js";
import { button, counted, day, dayAndClock, field, load, make, notice, paged, toast, who } from "./parts.js";
import { deleteVisits, openVisit, visitEntry, visitFace } from "./visit.js";

const PAGE = 50, GROUPS_A_PAGE = 24, ROWS_A_PAGE = 200, FACES_A_GROUP = 3, SUGGESTED_NAMES = 500;
const TABS = {
  timeline: { title: "Timeline", build: timeline },
  strangers: { title: "Strangers", build: strangers },
  attendance: { title: "Attendance", build: attendance },
};

export function showVisits(_signal, asked) {
  const tab = Object.hasOwn(TABS, asked) ? asked : "timeline";
  const links = Object.entries(TABS).map(([key, { title }]) =>
    make("a", { href: `#visits/${key}`, ariaCurrent: key === tab ? "page" : null }, title),
  );
  const form = make("form.row.filters", { onsubmit: (event) => event.preventDefault() }), area = make("div.stack");
  const download = make("a.button", "Download CSV");
  const refresh = () => load(area, () => TABS[tab].build(Object.fromEntries(new FormData(form)), download, refresh));
  form.append(periodField(tab), ...(tab === "timeline" ? timelineFields() : []), ...(tab === "strangers" ? [] : [download]));
  form.onchange = refresh;
  refresh();
  return [make("div.row", make("h1.grow", "Visits"), make("div.tabs", links)), form, area];
}

function periodField(tab) {
  const midnight = new Date(new Date().setHours(0, 0, 0, 0)).toISOString();
  const periods = { "The last hour": "1h", Today: midnight, "The last 7 days": "7d", "All that is kept": "" };
  const select = make("select", { name: "since" }, Object.entries(periods).map(([text, value]) => new Option(text, value)));
  select.value = tab === "attendance" ? midnight : "";
  return field("When", select);
}

function timelineFields() {
  const names = make("datalist", { id: "names" }), cameras = make("select", { name: "camera" }, new Option("All", ""));
  const name = make("input", { name: "name", type: "search", placeholder: "Anyone", autocomplete: "off" });
  name.setAttribute("list", names.id);
  const options = (list) => list.slice(0, SUGGESTED_NAMES).map((one) => new Option(one.name, one.name));
  const unreported = () => {}; // the list below says so if the server is down
  api(path`people`).then((people) => names.append(...options(people)), unreported);
  api(path`cameras`).then((all) => cameras.append(...options(all)), unreported);
  return [field("Camera", cameras), field("Who", name), names];
}

async function timeline(filters, download, refresh) {
  download.href = path`visits.csv` + query(filters);
  const days = make("div.stack"), more = button("", "Show earlier visits", () => addPage().catch((error) => toast(error.message)));
  let last = null;

  async function addPage() {
    const visits = await api(path`visits` + query({ ...filters, limit: PAGE, before: last?.visit }));
    for (const visit of visits) {
      if (!last || day(last.arrived) !== day(visit.arrived)) days.append(make("h2", day(visit.arrived)), make("ul.card.list"));
      days.lastChild.append(visitEntry(visit, refresh));
      last = visit;
    }
    more.hidden = visits.length < PAGE;
  }

  await addPage();
  if (last) return [days, more];
  const isFiltered = Object.values(filters).some(Boolean);
  return notice("No visits", isFiltered ? "None match. Try a longer period, or anyone." : "Whoever comes before a camera is listed here.");
}

async function strangers(filters, _download, refresh) {
  const groups = await api(path`strangers` + query(filters));
  if (!groups.length) return notice("No strangers", "Everyone who came in this period has a name.");

  function card(visits) {
    const longest = visits.reduce((best, visit) => (visit.seconds > best.seconds ? visit : best));
    return make(
      "li.card.padded.stack",
      make("div.faces", visits.slice(0, FACES_A_GROUP).map((visit) => visitFace(visit))),
      make("div", who(visits[0]), make("p.muted", `${counted(visits.length, "visit")} · latest: ${dayAndClock(visits[0].arrived)}`)),
      make(
        "div.row",
        button(".primary.grow", "Name", () => openVisit(longest, refresh)),
        button(".danger", "Delete", () => deleteVisits(visits, refresh)),
      ),
    );
  }

  const list = make("ul.groups");
  return [list, paged(list, groups, GROUPS_A_PAGE, card)];
}

async function attendance(filters, download) {
  download.href = path`attendance.csv` + query(filters);
  const people = await api(path`attendance` + query(filters));
  if (!people.length) {
    return notice("Nobody is enrolled", "Attendance lists the people you enrol.", make("a.button", { href: "#people" }, "Go to People"));
  }

  function row({ name, present, first_seen, last_seen }) {
    const seen = present ? [first_seen, last_seen].map((iso) => make("td", dayAndClock(iso))) : make("td.stranger", { colSpan: 2 }, "Absent");
    return make("tr", make("th.name", { scope: "row" }, name), seen);
  }

  const heading = make("tr", ["Name", "First seen", "Last seen"].map((text) => make("th", { scope: "col" }, text)));
  const rows = make("tbody"), summary = `${people.filter((one) => one.present).length} of ${people.length} were seen.`;
  return [make("p.muted", summary), make("div.card", make("table", make("thead", heading), rows)), paged(rows, people, ROWS_A_PAGE, row)];
}
