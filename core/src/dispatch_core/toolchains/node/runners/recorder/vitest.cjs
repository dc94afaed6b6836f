// Records Vitest. Naming a reporter would displace the user's, so this learns of the run from the built-in ones.
"use strict";

const Module = require("module");
const { join } = require("path");
const { pathToFileURL } = require("url");
const session = require("./session.cjs");

const { Records, before, cleanEnvironment, followWorkers, harmless, isChosen, settings } = session;

const STATUSES = { pass: "passed", fail: "failed" };

function attach(packageFolder) {
  cleanEnvironment();
  let hasStarted = false;
  function onInit(vitest) {
    if (!hasStarted) begin(vitest);
    hasStarted = true;
  }
  const listening = builtInReporters(packageFolder)
    .then((reporters) => {
      for (const { prototype } of reporters) {
        if (prototype.onInit) before(prototype, "onInit", onInit);
      }
    })
    .catch(() => {});
  // Node starts the main script through this function. With no configuration to read, Vitest could otherwise be first.
  const { runMain } = Module;
  Module.runMain = (...args) => {
    Module.runMain = runMain;
    listening.then(() => Module.runMain(...args));
  };
}

async function builtInReporters(packageFolder) {
  const load = (name) => import(pathToFileURL(join(packageFolder, "dist", name)));
  const reporters = (await load("node.js")).ReportersMap || (await load("reporters.js")).ReportersMap;
  return new Set(Object.values(reporters));
}

function begin(vitest) {
  const records = new Records("vitest");
  const { coverage } = vitest.config;
  if (settings.measure.length && !(coverage.enabled && coverage.provider !== "istanbul")) {
    followWorkers("vitest", /\/(vitest\/dist\/workers\/forks|tinypool\/dist\/entry\/process)\.js$/);
    process.once("worker", harmless(() => records.write({ coverage: null }))); // threads are not measured
  }
  if (settings.only) {
    session.succeedIfChoosing();
    const { runFiles } = vitest;
    for (const { config } of [vitest, ...vitest.projects]) config.bail = 0;
    vitest.runFiles = (files, ...rest) => {
      const chosen = files.filter((file) => isChosen(file.moduleId || file[1]));
      return runFiles.call(vitest, chosen, ...rest);
    };
  }
  const { state } = vitest;
  process.on("exit", harmless(() => {
    for (const file of state.getFiles()) record(new Records("vitest"), file.filepath, [], file);
    for (const error of state.getUnhandledErrors()) {
      const file = error.VITEST_TEST_PATH || join(settings.root, "vitest");
      records.test(file, ["unhandled error"], "failed", { message: describe([error]) });
    }
  }));
}

function record(records, file, titles, task) {
  const result = task.result || {};
  const line = task.location ? task.location.line : null;
  const errors = describe(result.errors || []);
  if (task.tasks) {
    if (result.state === "fail" && errors) records.test(file, titles, "failed", { message: errors, line, isGroup: true });
    for (const inner of task.tasks) record(records, file, [...titles, inner.name], inner);
  } else if (result.state === "run") {
    records.test(file, titles, "failed", { message: "The runner stopped during this test.", line });
  } else if (task.fails && result.state === "pass") {
    records.test(file, titles, "skipped", { message: "expected to fail", line });
  } else {
    const status = STATUSES[result.state] || "skipped";
    const reason = task.mode === "todo" ? "todo" : result.note || "";
    records.test(file, titles, status, { message: status === "failed" ? errors : reason, line });
  }
}

function describe(errors) {
  return errors.map((error) => `${error.name}: ${error.message}`).join("\n");
}

/** A worker is ended by a signal, so its coverage is taken when it says that it is about to stop. */
function attachToWorker() {
  cleanEnvironment();
  const coverage = require("./coverage.cjs").measure("vitest");
  let hasFinished = false;
  before(process, "send", (message) => {
    const stops = message.__vitest_worker_response__ && message.type === "stopped";
    const endsTask = message.__tinypool_worker_message__ && "taskId" in message; // before Vitest 4
    if (!stops && !endsTask) return;
    if (hasFinished) new Records("vitest").write({ coverage: null }); // it was used again, unmeasured
    else coverage.finish();
    hasFinished = true;
  });
}

module.exports = { attach, attachToWorker };
