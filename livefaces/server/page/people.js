// The People screen: everyone in the gallery.

import { address, openFields } from "./address.js";
import { api, path } from "./api.js";
import { make } from "./dom.js";
import { openEnrolment } from "./enrol.js";
import { button, captureFace, counted, field, filterForm, notice, paging, plain } from "./parts.js";
import { follow } from "./server.js";

const PAGE = 60;

export function showPeople(signal) {
  const search = field("Search by name or group", make("input", { name: "search", type: "search", autocomplete: "off" }));
  const list = follow(signal, make("div.stack"), everyone, () => [address().fields.search, address().fields.count]);
  return [make("div.row", make("h1.grow", "People"), button(".primary", "Add a person", () => openEnrolment(""))), filterForm(signal, search), list];
}

async function everyone() {
  const [people, groups] = await Promise.all([api(path`people`), api(path`groups`)]), { count, more } = paging(PAGE);
  if (!people.length) return notice("Nobody is enrolled", "Add a person from one clear, bare-faced photo, or name a stranger under Visits.");
  const memberships = Map.groupBy(Object.entries(groups).flatMap(([title, names]) => names.map((name) => ({ name, title }))), ({ name }) => name);
  const groupsOf = (name) => (memberships.get(name) ?? []).map(({ title }) => title);
  const words = plain(address().fields.search ?? "").split(/\s+/);
  const matching = people.filter(({ name }) => words.every((word) => plain([name, ...groupsOf(name)].join(" ")).includes(word)));

  function card({ id, name, captures, picture }) {
    const caption = make("span.padded", make("span.name", name), make("div.muted", [counted(captures, "capture"), ...groupsOf(name)].join(" · ")));
    return make("li", { key: id }, button(".card.person", [captureFace(picture), caption], () => openFields({ person: id })));
  }

  if (!matching.length) return notice("No such name", "Check the spelling, or add the person.");
  return [make("ul.people", matching.slice(0, count).map(card)), more(matching.length)];
}
