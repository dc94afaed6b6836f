import { h } from "../lib/dom.js";
import { loadSlowly } from "../lib/queue.js";
import { request } from "../lib/server.js";
import { load, viewState } from "../lib/store.js";
import { openDialog } from "../parts/dialog.js";
import { card, empty, notice, prose, sheet, whenLoaded } from "../parts/frames.js";
import { mark } from "../parts/marks.js";

const LOGINS = {
  yes: ["good", "logged in"],
  no: ["warn", "not logged in"],
  unknown: ["quiet", "login unknown"],
  no_cli: ["quiet", "not installed"],
  broken: ["bad", "broken"],
};

export function settings() {
  const source = load("backends");
  const advice = "Keys can be stored here, never read. For executables, URLs and the sandbox, use `dispatch config`.";

  function cards(backends) {
    if (!backends.length) return empty("No backend is installed", "`dispatch setup` tells how to add one.");
    const installedFirst = backends.toSorted((a, b) => !a.executable - !b.executable);
    return h(
      ".backends",
      installedFirst.map((each) => backendCard(each, source)),
    );
  }

  return sheet("Settings", null, h("p.muted", prose(advice)), whenLoaded(source, cards, "Loading…"));
}

function backendCard(backend, backends) {
  const { name, summary, broken } = backend;
  const login = loadSlowly(`backends/${name}/login`);
  const [{ message }, change] = viewState(`backend ${name}`, { message: null });

  /** Makes a function that sends one change, says how it went, and then reads the `sources` again. */
  const sender =
    (...sources) =>
    async (path, body, describe) => {
      try {
        const reply = await request(`backends/${name}/${path}`, body);
        change({ message: notice("good", prose(describe(reply))) });
        for (const source of sources) source.refresh();
      } catch (error) {
        change({ message: notice("bad", prose(error.message)) });
      }
    };

  return card(name, login.data && mark(...LOGINS[login.data.state]), [
    summary && summary !== login.data?.detail && h("p", prose(summary)),
    whenLoaded(login, ({ detail, fix }) => h("p.muted", prose(detail), fix && h("code.fix", fix)), "Checking…"),
    !broken && modelField(backend, sender(backends)),
    login.data?.takes_key && keyField(name, sender, login),
    h("div", { role: "status" }, message),
  ]);
}

/** Listing the models may start the CLI, so that waits until the field is used. */
function modelField({ name, model, hooks }, send) {
  const [{ isUsed }, change] = viewState(`models ${name}`, { isUsed: false });
  const models = (isUsed && hooks.includes("models") && loadSlowly(`backends/${name}/models`).data) || [];
  const options = models.map((value) => h("option", { value }));
  const list = `models-${name}`;
  const input = { value: model ?? "", placeholder: "The CLI's default", list, onfocus: () => change({ isUsed: true }) };
  const save = ({ value }) => send("model", { model: value }, (reply) => modelSaved(value.trim(), reply));
  return field("Model", input, save, h("datalist", { id: list }, options));
}

function keyField(name, sender, login) {
  const status = load(`backends/${name}/key-status`);
  const place = status.data?.stored_in;
  const send = sender(status, login);
  const stored = () => "Saved.";
  const removed = (reply) => `Removed.${overridden(reply)}`;
  const save = (input) => {
    send("key", { key: input.value }, stored);
    input.value = "";
  };
  const onclick = () =>
    openDialog({
      title: `Remove the stored key of ${name}?`,
      confirm: "Remove",
      danger: true,
      act: () => send("remove-key", {}, removed),
    });
  const remove = place && h("button", { type: "button", onclick, "aria-label": "Remove key" }, "Remove");
  const placeholder = place ? "Paste another key to replace it" : "Paste a key";
  const where = place === "keyring" ? "the system keyring" : `\`${place}\``;
  return [
    field("Key", { type: "password", required: true, placeholder }, save, remove),
    place && h("p.stored", mark("good", "A key is stored"), prose(` in ${where}.${overridden(status.data)}`)),
  ];
}

function field(label, input, save, extra) {
  const onsubmit = (event) => {
    event.preventDefault();
    save(event.target.elements[0]);
  };
  return h(
    "form.field",
    { onsubmit },
    h("label", h("span.muted", label), h("input", { autocomplete: "off", spellcheck: "false", ...input })),
    h("button", { "aria-label": `Save ${label.toLowerCase()}` }, "Save"),
    extra,
  );
}

function overridden({ variable }) {
  return variable ? ` \`${variable}\` is set, and comes first.` : "";
}

function modelSaved(wanted, { in_force: inForce }) {
  const beaten = (inForce ?? "") === wanted ? "" : ` A variable or a project's file still chooses \`${inForce}\`.`;
  return `Saved.${beaten}`;
}
