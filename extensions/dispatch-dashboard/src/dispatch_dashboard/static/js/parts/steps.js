// A transcript's events as steps: a call is joined to its result, a turn to its end, and pieces of text to each other.

export function steps(pages) {
  const list = new StepList();
  for (const page of pages) {
    page.events.forEach((event, index) => take(list, event, { key: `${page.start}.${index}`, at: event.at }));
  }
  for (const step of list.open.values()) step.isOpen = true;
  return list.all;
}

class StepList {
  all = [];
  open = new Map(); // the steps that have not ended, by the name that their end will give

  add(step, name) {
    this.all.push(step);
    if (name) this.open.set(name, step);
  }

  /** Whether there was such a step. */
  close(name, result) {
    if (this.open.has(name)) Object.assign(this.open.get(name), result);
    return this.open.delete(name);
  }
}

function take(list, event, place) {
  const { type, at: ended, id, name, detail } = event;
  switch (type) {
    case "turn_started":
      list.open.clear();
      list.add({ ...place, kind: "turn", turn: event.turn, text: event.prompt }, "turn");
      break;
    case "turn_ended":
      list.close("turn", { ended, outcome: event.outcome });
      list.open.clear();
      break;
    case "tool_started":
      list.add({ ...place, kind: "call", id, name, detail }, `call ${id}`);
      break;
    case "tool_finished": {
      const result = { ended, failed: event.ok === false, output: event.output };
      if (!list.close(`call ${id}`, result)) {
        list.add({ ...place, ...result, kind: "call", name: name ?? "result", detail, untimed: true });
      }
      break;
    }
    case "command_started":
      list.close("command", { ended }); // the next one starts only if this one passed
      list.add({ ...place, kind: "command", name: event.purpose, detail: event.command }, "command");
      break;
    case "command_finished":
      list.close("command", { ended, failed: event.status !== "passed" });
      break;
    case "text": {
      const last = list.all.at(-1);
      if (event.delta && last?.kind === "text") last.text += event.text;
      else list.add({ ...place, kind: "text", text: event.text });
      break;
    }
    case "heard":
      list.add({ ...place, kind: "prompt", text: event.text });
      break;
    case "warning":
    case "failure":
      list.add({ ...place, kind: type, text: event.message });
  }
}
