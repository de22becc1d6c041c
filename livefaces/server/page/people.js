// The People screen: everyone enrolled, and each one's captures.

import { api, path } from "./api.js";
import { openEnrolment } from "./enrol.js";
import { button, confirmDeletion, counted, face, load, make, nameForm, notice, openDialog, paged, toast } from "./parts.js";

const PAGE = 60;
const captureFace = (id) => (id ? face(path`captures/${id}/picture`) : make("span.face"));

export function showPeople() {
  const area = make("div.stack"), refresh = () => load(area, () => everyone(refresh));
  const add = button(".primary", "Add a person", () => openEnrolment("", refresh));
  refresh();
  return [make("div.row", make("h1.grow", "People"), add), area];
}

async function everyone(refresh) {
  const people = await api(path`people`);
  if (!people.length) {
    return notice("Nobody is enrolled", "Add a person from one clear, bare-faced photo, or name a stranger under Visits.");
  }
  const search = make("input", { type: "search", placeholder: "Search", ariaLabel: "Search by name" }), found = make("div.stack");

  function card(person) {
    const caption = make("span.padded", make("span.name", person.name), make("div.muted", counted(person.captures, "capture")));
    return make("li", button(".card.person", [captureFace(person.picture), caption], () => openPerson(person.name, people, refresh)));
  }

  search.oninput = () => {
    const matching = people.filter(({ name }) => name.toLowerCase().includes(search.value.trim().toLowerCase()));
    const list = make("ul.people"), more = paged(list, matching, PAGE, card);
    found.replaceChildren(...(matching.length ? [list, more] : [notice("No such name", "Check the spelling, or add the person.")]));
  };
  search.oninput();
  return [search, found];
}

function openPerson(name, people, refresh) {
  const dialog = openDialog(name), url = path`people/${name}`;
  const done = (message) => {
    if (message) toast(message);
    dialog.close();
    refresh();
  };

  function rename(new_name, merge, force = false) {
    const work = async () => {
      await api(url, { method: "PATCH", body: { new_name, merge, force } });
      done(merge ? `Merged ${name} into ${new_name}.` : `Renamed ${name} to ${new_name}.`);
    };
    dialog.attempt(work, { force: () => [button(".danger", "Merge anyway", () => rename(new_name, merge, true))] });
  }

  function askWhomToMerge() {
    const others = people.filter((one) => one.name !== name);
    const form = nameForm("The name to keep", "Merge", (into) => rename(into, true));
    form.append(make("datalist", { id: "others" }, others.map((one) => new Option(one.name))));
    form.elements[0].setAttribute("list", "others");
    dialog.show(make("p", `If ${name} is also enrolled under another name, these captures and visits move to that one.`), form);
  }

  function captureEntry({ id, number }, _place, all) {
    const remove = () =>
      confirmDeletion(`capture ${number}`, `${name} keeps the others.`, async () => {
        await api(path`captures/${id}`, { method: "DELETE" });
        done(`Deleted capture ${number} of ${name}.`);
      });
    return make("li", captureFace(id), all.length > 1 && button(".quiet.danger", `Remove ${number}`, remove));
  }

  const removePerson = () =>
    confirmDeletion(name, "Their captures and their visits go too.", async () => {
      await api(url, { method: "DELETE" });
      done(`Deleted ${name}.`);
    });

  dialog.show(make("p.muted", "Loading…"));
  dialog.attempt(async () => {
    const { captures } = await api(url);
    dialog.show(
      make("ul.faces", captures.map(captureEntry)),
      make(
        "div.row",
        button(".primary", "Add a capture", () => openEnrolment(name, done)),
        button("", "Rename", () => dialog.show(nameForm("New name", "Rename", (text) => rename(text, false), name))),
        people.length > 1 && button("", "Merge", askWhomToMerge),
        button(".danger", "Delete", removePerson),
      ),
    );
  });
}
