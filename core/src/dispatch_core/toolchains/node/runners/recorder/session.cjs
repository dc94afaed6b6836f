// What the recorders of all runners share: the settings, the files of records, and a clean environment.
"use strict";

// Taken by name, because tests replace functions in their modules.
const { appendFileSync, readFileSync, realpathSync, existsSync, unlinkSync } = require("fs");
const { join, resolve } = require("path");
const { stringify } = JSON;

const MESSAGE_LIMIT = 2000;
const folder = join(__dirname, "..");
const settings = JSON.parse(readFileSync(join(folder, "settings.json"), "utf8"));
const prefix = `${process.pid}-${process.hrtime().join("")}`;
let filesMade = 0;

/** Makes a function return nothing in place of throwing, since a fault of the recorder must not fail the tests. */
function harmless(action) {
  return function (...args) {
    try {
      return action.apply(this, args);
    } catch (error) {
      return undefined;
    }
  };
}

/** Has `listener` called before each call of a method. */
function before(owner, method, listener) {
  const original = owner[method];
  owner[method] = function (...args) {
    harmless(listener).apply(this, args);
    return original.apply(this, args);
  };
  Object.defineProperty(owner[method], "name", { value: original.name });
}

/** Returns a path as reports give it, or null if it lies outside the root. */
function relative(file) {
  const spellings = [resolve(file), existsSync(file) ? realpathSync(file) : ""];
  const inside = spellings.find((spelling) => spelling.startsWith(`${settings.root}/`));
  return inside ? inside.slice(settings.root.length + 1) : null;
}

/** Whether a file of tests is to be run. Tests are chosen by whole files. */
function isChosen(file) {
  const { only } = settings;
  const name = relative(file);
  return !only || only.files.includes(name) || only.tests.some((test) => test.file === name);
}

/** Takes dispatch's additions out of the environment. */
function cleanEnvironment() {
  for (const { variable, text, separator } of settings.additions) {
    const value = process.env[variable] || "";
    if (!value.includes(text)) continue;
    const cleaned = [text + separator, separator + text, text].reduce((rest, part) => rest.split(part).join(""), value);
    if (cleaned) process.env[variable] = cleaned;
    else delete process.env[variable];
  }
}

/** With chosen tests the runner succeeds whatever they do, so that the command goes on to its other runners. */
function succeedIfChoosing() {
  if (!settings.only) return;
  // Runners set the code in listeners of their own, and nothing else comes after those.
  const { emit } = process;
  process.emit = function (event, ...args) {
    const result = emit.call(this, event, ...args);
    if (event === "exit") process.exitCode = 0;
    return result;
  };
}

/** Has `listener` see, and perhaps change, the options of each process that this one starts without waiting. */
function onSpawn(listener) {
  before(require("child_process").ChildProcess.prototype, "spawn", listener);
}

/** Loads the recorder into the runner's own workers, to measure them. The environment no longer would. */
function followWorkers(runner, workerScript) {
  const preload = settings.additions.find((addition) => addition.variable === "NODE_OPTIONS").text;
  onSpawn((options) => {
    if (!options.args.some((argument) => workerScript.test(argument))) return;
    const own = options.envPairs.find((pair) => pair.startsWith("NODE_OPTIONS="));
    options.envPairs = options.envPairs.filter((pair) => pair !== own);
    options.envPairs.push(own ? `${own} ${preload}` : `NODE_OPTIONS=${preload}`, `DISPATCH_WORKER_OF=${runner}`);
  });
}

/** Returns text without colours, and without halves of characters, which JSON readers refuse. */
function plain(text) {
  return Buffer.from(String(text).replace(/\x1b\[[0-9;]*m/g, "")).toString();
}

/** One file of records. Making it shows that the runner started. */
class Records {
  constructor(runner) {
    this.path = join(folder, "records", `${runner}.${prefix}-${String(filesMade++).padStart(6, "0")}`);
    this.repeats = new Map();
    appendFileSync(this.path, "");
  }

  write(record) {
    appendFileSync(this.path, `${stringify(record)}\n`);
  }

  /** Records a test, or the whole file if there are no titles. Tests of the same titles are numbered. */
  test(path, titles, status, { message = "", line = null, isGroup = false } = {}) {
    const file = relative(path);
    let name = plain([file || path, ...titles].join(" > ")).split(`${settings.root}/`).join("");
    this.repeats.set(name, (this.repeats.get(name) || 0) + 1);
    if (this.repeats.get(name) > 1) name += ` #${this.repeats.get(name)}`;
    this.write({ name, status, file, line, message: plain(String(message).slice(0, MESSAGE_LIMIT)), is_group: isGroup });
  }

  withdraw() {
    unlinkSync(this.path);
  }
}

module.exports = {
  Records,
  before,
  cleanEnvironment,
  followWorkers,
  harmless,
  isChosen,
  onSpawn,
  relative,
  settings,
  succeedIfChoosing,
};
