// One person: their captures and groups, and renaming, merging and deleting them.

import { api, path, personPath } from "./api.js";
import { make } from "./dom.js";
import { offerEarlierVisits, openEnrolment } from "./enrol.js";
import { button, captioned, captureFace, confirmDeletion, openDialog, plain, textForm, toast } from "./parts.js";
import { follow } from "./server.js";

export function openPerson(text) {
  const dialog = openDialog("A person"), id = Number(text);
  const changeGroup = (group, remove) => api(path`groups`, { method: "POST", body: { group, names: [id], remove } });

  follow(dialog.signal, dialog.body, async () => {
    const [{ name, captures }, groups] = await Promise.all([api(personPath(id)), api(path`groups`)]);
    const rename = (new_name) => api(personPath(id), { method: "PATCH", body: { new_name } }).then(() => toast(`Renamed ${name} to ${new_name}.`));
    const remove = () => confirmDeletion(name, "Their captures and visits go too, and every clip that shows them.", () => api(personPath(id), { method: "DELETE" }), dialog.close);
    const membership = (title) => make("span", { key: title }, button("", `Take out of ${title}`, () => dialog.attempt(() => changeGroup(title, true))));

    function captureEntry({ id, number }) {
      const consequence = captures.length > 1 ? `${name} keeps the others.` : `${name} stays on the list, but is no longer recognised.`;
      const remove = () => confirmDeletion(`capture ${number} of ${name}`, consequence, () => api(path`captures/${id}`, { method: "DELETE" }));
      return make("li", { key: id }, captureFace(id), button(".quiet.danger.short", `Remove ${number}`, remove));
    }

    dialog.retitle(name);
    return [
      captures.length ? make("ul.faces", captures.map(captureEntry)) : make("p.muted", "With no capture, they are on the lists but are never recognised."),
      make("div.row", Object.keys(groups).filter((title) => groups[title].includes(name)).map(membership), button("", "Put in a group", () => ask(`A group for ${name}`, "Group", "Put in", changeGroup))),
      make(
        "div.row",
        button(".primary", "Add a capture", () => openEnrolment(name)),
        button("", "Find earlier visits", () => offerEarlierVisits(name, true)),
        button("", "Rename", () => ask(`Rename ${name}`, "New name", "Rename", rename, name)),
        button("", "Merge", () => askWhomToMerge(id, name, captures[0]?.id, dialog.close)),
        button(".danger", "Delete", remove),
      ),
    ];
  });
  return dialog;
}

function ask(title, label, action, work, value) {
  const dialog = openDialog(title);
  dialog.show(textForm(label, action, (text) => dialog.attempt(() => work(text).then(dialog.close)), value));
}

function askWhomToMerge(id, name, picture, done) {
  const dialog = openDialog(`Merge ${name}`);

  async function compare(text) {
    const others = (await api(path`people`)).filter((one) => one.id !== id);
    const other = others.find((one) => one.name === text.trim()) ?? others.find((one) => plain(one.name) === plain(text.trim()));
    if (!other) throw new Error(`Nobody else is called ${text}.`);
    const merge = (force) => async () => {
      await api(personPath(id), { method: "PATCH", body: { new_name: other.name, into: other.id, merge: true, force } });
      toast(`Merged ${name} into ${other.name}.`);
      dialog.close();
      done();
    };
    const anyway = { force: () => button(".danger", "Merge anyway", () => dialog.attempt(merge(true))) };
    dialog.show(
      make("div.faces.two", captioned(captureFace(picture, name), name), captioned(captureFace(other.picture, other.name), other.name)),
      make("p", `Merge them only if they are one person. The captures and visits of ${name} go to ${other.name}. This cannot be undone.`),
      make("div.row", button(".danger", "Merge for good", () => dialog.attempt(merge(false), anyway)), button("", "Keep both", dialog.close)),
    );
  }

  dialog.show(make("p", `If ${name} is also enrolled under another name, the two can be joined.`), textForm("The name to keep", "Compare", (text) => dialog.attempt(() => compare(text))));
}
