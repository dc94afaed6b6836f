// Records Node's own runner. Each file of tests has a process of its own, which records itself.
"use strict";

const EventEmitter = require("events");

const STOPPED = "The process stopped before its tests had ended.";

function attach() {
  if (process.env.NODE_TEST_CONTEXT) {
    const listen = beginFile(process.argv[1]);
    return onFirstRunner(listen);
  }
  onFirstRunner((stream, isParent) => {
    const sharesProcess = /test-isolation[= ]none/.test(process.execArgv.join(" "));
    if (isParent && !sharesProcess) beginParent();
    else beginFile(isParent ? null : process.argv[1])(stream);
  });
}

/** Waits for the runner's stream of events. Asking for a reporter in place of this would displace the user's. */
function onFirstRunner(listener) {
  const original = EventEmitter.init;
  let isWaiting = true;
  function init(...args) {
    const result = original.apply(this, args);
    if (isWaiting && this.constructor && this.constructor.name === "TestsStream") {
      isWaiting = false;
      if (EventEmitter.init === init) EventEmitter.init = original;
      require("./session.cjs").harmless(listener)(this, calledFrom("internal/test_runner/runner"));
    }
    return result;
  }
  EventEmitter.init = init;
}

function calledFrom(module) {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 30;
  const { stack } = new Error();
  Error.stackTraceLimit = limit;
  return String(stack).includes(module);
}

/** The process that starts one for each file. It need not start Node for a file that was not chosen. */
function beginParent() {
  const { Records, isChosen, onSpawn, succeedIfChoosing } = require("./session.cjs");
  new Records("node");
  succeedIfChoosing();
  onSpawn((options) => {
    const runsTests = options.envPairs.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="));
    const files = options.args.slice(1).filter((argument) => require("fs").existsSync(argument));
    if (runsTests && files.length && !files.some(isChosen)) Object.assign(options, { file: "true", args: ["true"] });
  });
}

/** Starts to record this process, and returns a function that takes the runner's stream. */
function beginFile(entry) {
  const { Records, cleanEnvironment, harmless, isChosen, succeedIfChoosing } = require("./session.cjs");
  const records = new Records("node");
  if (entry && !isChosen(entry)) process.exit(0);
  cleanEnvironment();
  succeedIfChoosing();
  const coverage = require("./coverage.cjs").measure("node");
  const unfinished = new Records("node");
  if (entry) unfinished.test(entry, [], "failed", { message: STOPPED, isGroup: true });

  let hasTests = false;
  let hasFailures = false;
  let crash = "";
  process.on("uncaughtExceptionMonitor", harmless((error) => (crash = describe(error))));
  process.on("exit", harmless((code) => {
    if (entry && code && !hasFailures) records.test(entry, [], "failed", { message: crash || STOPPED, isGroup: true });
    else if (entry && !hasTests) records.test(entry, [], "passed"); // as Node counts a plain script
    unfinished.withdraw();
    coverage.finish();
  }));

  const titles = [];
  function record(data, status) {
    const file = entry || fileOf(data);
    const error = data.details && data.details.error;
    const path = [...titles.slice(0, data.nesting), data.name];
    const line = data.file && fileOf(data) === file ? data.line : null;
    const isSuite = data.details && data.details.type === "suite";
    const skip = data.skip || data.todo;
    hasTests = true;
    if (skip) {
      const reason = typeof skip === "string" ? skip : "";
      records.test(file, path, "skipped", { message: data.todo ? `todo ${reason}` : reason, line });
    } else if (!isSuite || (error && error.failureType !== "subtestsFailed")) {
      hasFailures = hasFailures || status === "failed";
      records.test(file, path, status, { message: error ? describe(error.cause || error) : "", line, isGroup: isSuite });
    }
  }
  return (stream) => {
    stream.on("test:start", harmless((data) => (titles[data.nesting] = data.name)));
    stream.on("test:pass", harmless((data) => record(data, "passed")));
    stream.on("test:fail", harmless((data) => record(data, "failed")));
  };
}

function fileOf(event) {
  return event.file.startsWith("file:") ? require("url").fileURLToPath(event.file) : event.file;
}

function describe(error) {
  return error && error.message ? `${error.name}: ${error.message}` : String(error);
}

module.exports = { attach };
