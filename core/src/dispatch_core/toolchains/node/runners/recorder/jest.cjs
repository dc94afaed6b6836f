// Records Jest. Its reporters and its configuration stay as they are, unless tests are chosen.
"use strict";

const Module = require("module");
const session = require("./session.cjs");

const { Records, before, cleanEnvironment, followWorkers, harmless, settings } = session;

const STATUSES = { passed: "passed", failed: "failed" };

function attach() {
  let hasStarted = false;
  replaceExports({
    "jest-config": (original) => ({
      async readConfigs(...args) {
        const configs = await original.readConfigs(...args);
        if (hasStarted) return configs;
        hasStarted = true;
        return harmless(begin)(configs) || configs;
      },
    }),
    "@jest/test-result": (original) => ({
      addResult(total, result) {
        harmless(record)(result);
        return original.addResult(total, result);
      },
    }),
    "jest-runtime": measureEachFile,
  });
}

function attachToWorker() {
  cleanEnvironment();
  replaceExports({ "jest-runtime": measureEachFile });
}

/** Gives whoever requires one of these packages a copy with some exports replaced, since theirs are read-only. */
function replaceExports(replacers) {
  const load = Module._load;
  const copies = new Map();
  Module._load = function (request, ...rest) {
    const original = load.call(this, request, ...rest);
    if (!Object.keys(replacers).includes(request)) return original;
    if (!copies.has(original)) {
      const replaced = harmless(replacers[request])(original);
      copies.set(original, replaced ? { __esModule: true, ...original, ...replaced } : original);
    }
    return copies.get(original);
  };
}

let usesOwnCoverage = false;

function begin(configs) {
  const { listTests, collectCoverage, coverageProvider, workerThreads } = configs.globalConfig;
  if (listTests || process.argv.includes("--showConfig") || process.argv.includes("--clearCache")) return configs;
  new Records("jest");
  cleanEnvironment();
  usesOwnCoverage = !settings.only && collectCoverage && coverageProvider === "v8";
  if (settings.measure.length && !usesOwnCoverage && !workerThreads) {
    followWorkers("jest", /\/jest-worker\/.*\/?processChild\.js$/);
  }
  if (!settings.only) return configs;
  session.succeedIfChoosing();
  const choosing = { bail: 0, collectCoverage: false, testSequencer: require.resolve("./jest-sequencer.cjs") };
  return { ...configs, globalConfig: Object.freeze({ ...configs.globalConfig, ...choosing }) };
}

/** V8 keeps all measured code in memory, so measuring stops after each file. */
function measureEachFile(original) {
  const { prototype } = original.default;
  let coverage = null;
  before(prototype, "requireInternalModule", () => {
    if (!coverage && !usesOwnCoverage) coverage = require("./coverage.cjs").measure("jest");
  });
  before(prototype, "teardown", () => {
    if (coverage) coverage.finish();
    coverage = null;
  });
}

function record(result) {
  const records = new Records("jest");
  const file = result.testFilePath;
  for (const test of result.testResults) {
    const status = STATUSES[test.status] || "skipped";
    const message = test.status === "todo" ? "todo" : (test.failureMessages || []).map(withoutStack).join("\n");
    const line = test.location ? test.location.line : null;
    records.test(file, [...test.ancestorTitles, test.title], status, { message, line });
  }
  if (result.testExecError) {
    const message = result.testExecError.message || result.failureMessage;
    records.test(file, [], "failed", { message, isGroup: true });
  }
}

function withoutStack(message) {
  return message.split("\n    at ")[0];
}

module.exports = { attach, attachToWorker };
