// Attendance for a day or a period, with corrections by hand.

import { address } from "./address.js";
import { api, download, path, query } from "./api.js";
import { make } from "./dom.js";
import { button, change, field, filterForm, isoDay, notice, openDialog, options, paging } from "./parts.js";
import { follow } from "./server.js";

const ROWS_A_PAGE = 100;
const PERIODS = { "": "Today", yesterday: "Yesterday", week: "This week", month: "The last 30 days" };
const TOTALS = ["present", "late", "excused", "absent"];
const capital = (word) => word[0].toUpperCase() + word.slice(1);
const dayTitle = (iso) => new Date(`${iso}T12:00`).toLocaleDateString([], { weekday: "short", day: "numeric", month: "short" });

/** What to ask the server. More than one day makes a grid. */
function filters() {
  const { period, since, until, group, late_after } = address().fields, sinceMonday = (new Date().getDay() + 6) % 7;
  const [first, last] = since || until ? [since || until, until || since] : ({ yesterday: [1, 1], week: [sinceMonday, 0], month: [29, 0] }[period] ?? [0, 0]).map((ago) => isoDay(ago));
  return { since: first, until: last, group, late_after, by_day: first !== last };
}

export function showAttendance(signal) {
  const groupOptions = async () => {
    const titles = new Set([...Object.keys(await api(path`groups`).catch(() => ({}))), address().fields.group].filter(Boolean));
    return [options({ "": "Everyone" }), [...titles].map((title) => options({ [title]: title }))];
  };
  const form = filterForm(
    signal,
    field("Group", follow(signal, make("select", { name: "group" }), groupOptions)),
    field("When", make("select", { name: "period", clears: ["since", "until"] }, options(PERIODS))),
    field("Or from", make("input", { name: "since", type: "date", clears: ["period"] })),
    field("Until", make("input", { name: "until", type: "date", clears: ["period"] })),
    field("Late after", make("input", { name: "late_after", type: "time" })),
    button("", "Download CSV", () => change(() => download(path`attendance.csv` + query(filters())))),
  );
  return [form, follow(signal, make("div.stack"), table, () => [filters(), address().fields.count])];
}

async function table() {
  const asked = filters(), sheet = await api(path`attendance-sheet` + query(asked)), { count, more } = paging(ROWS_A_PAGE);
  if (!sheet.rows.length) {
    return notice("Nobody is enrolled", "Attendance lists the people you enrol.", make("a.button", { href: "#people" }, "Go to People"));
  }
  const days = asked.by_day ? Object.keys(sheet.rows[0].days) : [sheet.first_day];
  const columns = asked.by_day ? [...days.map(dayTitle), ...TOTALS.map(capital)] : ["Status", "First seen", "Last seen"];

  function row(person, place) {
    const id = sheet.people[place], cell = (day, status, byHand) => make("td", { key: day }, statusButton(id, person.name, day, status, byHand));
    const cells = asked.by_day
      ? [days.map((day) => cell(day, person.days[day], person.by_hand.includes(day))), TOTALS.map((total) => make("td", `${person[total]}`))]
      : [cell(days[0], person.status, person.by_hand), [person.first_seen, person.last_seen].map((iso) => make("td", iso?.slice(11, 16)))];
    return make("tr", { key: id }, make("th.name", { scope: "row" }, person.name), cells);
  }

  const period = [...new Set([sheet.first_day, sheet.last_day])].map(dayTitle).join(" to ");
  const present = asked.by_day ? "" : `${sheet.rows.filter((one) => one.present).length} of ${sheet.rows.length} were present. `;
  const heading = make("tr", ["Name", ...columns].map((text) => make("th", { scope: "col" }, text)));
  return [
    make("p.muted", `${period}. ${present}Times are in ${sheet.time_zone}. Choose a status to correct it.`),
    make("div.card.wide", { tabIndex: 0, role: "region", ariaLabel: "Attendance" }, make("table", make("thead", heading), make("tbody", sheet.rows.slice(0, count).map(row)))),
    more(sheet.rows.length),
    sheet.notes.map((note) => make("p.muted", note)),
    sheet.unchecked_strangers > 0 && make("div.row", make("a.button", { href: "#visits/strangers" }, "Check the strangers")),
  ];
}

function statusButton(id, name, on, status, byHand) {
  function correct() {
    const dialog = openDialog(`${name} on ${dayTitle(on)}`);
    const mark = (text, mark) => button("", text, () => dialog.attempt(() => api(path`marks`, { method: "PUT", body: { name: id, mark, on } }).then(dialog.close)));
    const visits = make("a.button.quiet", { href: `#visits/timeline${query({ on, search: name })}` }, "See their visits");
    dialog.show(mark("Mark as present", "present"), mark("Mark as excused", "excused"), byHand && mark("Take back the mark", "none"), visits);
  }

  return button(`.status.${status ?? "uncounted"}`, [status ? capital(status) : "Not counted", byHand && make("small", "by hand")], correct);
}
