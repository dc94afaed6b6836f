// Which lines of the measured files run. V8 counts the blocks, and its debugger says where the statements are.
"use strict";

const childProcess = require("child_process");
const { appendFileSync, existsSync, readFileSync, renameSync, statSync, writeFileSync } = require("fs");
const { SourceMap, syncBuiltinESMExports } = require("module");
const { join } = require("path");
const { fileURLToPath } = require("url");
const { Records, before, harmless, relative, settings } = require("./session.cjs");

// Measuring adds about 60 ms to each file of tests, so a run of many quick files measures only some of them.
const MEASUREMENTS_ALLOWED = 25;
const MEASUREMENTS_A_SECOND = 2;

const measured = settings.measure.filter((path) => /\.[cm]?[jt]sx?$/.test(path));
const scriptsSeen = new Set();
let childrenStarted = null;

/** Starts to measure this process. */
function measure(runner) {
  const hasOwnCoverage = process.env.NODE_V8_COVERAGE || process.execArgv.includes("--experimental-test-coverage");
  const finish = measured.length && harmless(start)(runner, hasOwnCoverage);
  return { finish: harmless(finish || (() => {})) };
}

function start(runner, hasOwnCoverage) {
  const records = new Records(runner);
  records.write({ coverage: null });
  if (hasOwnCoverage) return null; // V8 has one set of counts, and reading them resets them
  if (!isAffordable()) return null;

  countChildren();
  const childrenBefore = childrenStarted;
  const loadedEarly = Object.keys(require.cache).map(relative);
  const session = new (require("inspector").Session)();
  session.connect();
  ask(session, "Profiler.enable");
  ask(session, "Profiler.startPreciseCoverage", { callCount: true, detailed: true });

  return () => {
    try {
      const scripts = ask(session, "Profiler.takePreciseCoverage").result;
      const coverage = {};
      for (const path of measured) {
        const ofFile = scripts.filter((script) => isScriptOf(script, path) && !scriptsSeen.has(script.scriptId));
        const isKnown = childrenStarted === childrenBefore && !loadedEarly.includes(path);
        if (ofFile.length || isKnown) coverage[path] = harmless(linesOf)(session, path, ofFile, isKnown);
        for (const script of ofFile) scriptsSeen.add(script.scriptId);
      }
      records.write({ coverage });
    } finally {
      ask(session, "Profiler.stopPreciseCoverage");
      session.disconnect();
    }
  };
}

/** Says whether one more measurement is allowed, and counts it. The count is the size of a file that all share. */
function isAffordable() {
  const counter = join(__dirname, "measurements");
  appendFileSync(counter, "");
  const seconds = (Date.now() - statSync(__filename).ctimeMs) / 1000;
  if (statSync(counter).size >= MEASUREMENTS_ALLOWED + MEASUREMENTS_A_SECOND * seconds) return false;
  appendFileSync(counter, ".");
  return true;
}

/** Another process or thread may run measured code unseen. */
function countChildren() {
  if (childrenStarted !== null) return;
  childrenStarted = 0;
  const count = () => childrenStarted++;
  before(childProcess.ChildProcess.prototype, "spawn", count);
  for (const name of ["spawnSync", "execSync", "execFileSync"]) before(childProcess, name, count);
  syncBuiltinESMExports();
  process.on("worker", count);
}

/** A session with its own thread answers at once. */
function ask(session, method, parameters) {
  let answer;
  session.post(method, parameters, (error, result) => (answer = result));
  return answer;
}

function isScriptOf({ url }, path) {
  const name = path.slice(path.lastIndexOf("/") + 1);
  if (!url.includes(name) && !url.includes(encodeURI(name))) return false;
  return relative(url.startsWith("file:") ? fileURLToPath(url) : url.split("?")[0]) === path;
}

function linesOf(session, path, scripts, isKnown) {
  const executed = new Set();
  const possible = new Set();
  for (const script of scripts) {
    // V8 lists a range before those within it, and the innermost count holds.
    const ranges = script.functions.flatMap((each) => each.ranges);
    const hasRun = new Uint8Array(ranges.reduce((end, range) => Math.max(end, range.endOffset), 0));
    for (const range of ranges) hasRun.fill(range.count ? 1 : 0, range.startOffset, range.endOffset);
    for (const [offset, line] of statementsOf(session, path, script, hasRun.length)) {
      possible.add(line);
      if (hasRun[offset]) executed.add(line);
    }
  }
  const others = [...possible].filter((line) => !executed.has(line));
  return { executed: [...executed], missed: isKnown ? others : [], unknown: isKnown ? [] : others };
}

/** Returns the offset in the script and the line in the file of each statement. Processes share the slow answer. */
function statementsOf(session, path, script, length) {
  const saved = join(__dirname, `statements-${measured.indexOf(path)}-${length}.json`);
  if (!existsSync(saved)) {
    writeFileSync(`${saved}.${process.pid}`, JSON.stringify(findStatements(session, path, script.scriptId)));
    renameSync(`${saved}.${process.pid}`, saved);
  }
  return JSON.parse(readFileSync(saved, "utf8"));
}

function findStatements(session, path, scriptId) {
  let mapUrl = "";
  session.on("Debugger.scriptParsed", ({ params }) => {
    if (params.scriptId === scriptId) mapUrl = params.sourceMapURL;
  });
  ask(session, "Debugger.enable");
  const code = ask(session, "Debugger.getScriptSource", { scriptId }).scriptSource;
  const locations = [];
  let from = { scriptId, lineNumber: 0, columnNumber: 0 };
  while (from) {
    // V8 gives a limited number at a time.
    const found = ask(session, "Debugger.getPossibleBreakpoints", { start: from }).locations;
    locations.push(...found);
    const last = found[found.length - 1];
    from = last && { scriptId, lineNumber: last.lineNumber, columnNumber: last.columnNumber + 1 };
    if (found.length < 1000) break;
  }
  ask(session, "Debugger.disable");

  const lineInFile = lineFinder(code, readFileSync(join(settings.root, path), "utf8"), mapUrl);
  const lineStarts = [0, ...[...code.matchAll(/\r\n|[\n\r\u2028\u2029]/g)].map((end) => end.index + end[0].length)];
  const statements = [];
  for (const { lineNumber, columnNumber, type } of locations) {
    const offset = lineStarts[lineNumber] + columnNumber;
    const line = lineInFile(lineNumber, columnNumber);
    // A place to stop at a return is the end of a statement that has a place already, or of a function.
    if (line && type !== "return" && offset < code.length) statements.push([offset, line]);
  }
  return statements;
}

/** Returns a function from a place in the script to its line in the file. Throws if that cannot be known. */
function lineFinder(code, source, mapUrl) {
  const text = source.replace(/^\ufeff/, "");
  const withoutName = code.replace(/^\ufeff/, "").split("\n\n//# sourceURL=")[0];
  // Node strips types by writing spaces over them.
  if (withoutName.length === text.length) return (line) => line + 1;

  if (!mapUrl.startsWith("data:")) throw new Error("The script was made from the file, and has no source map.");
  const payload = JSON.parse(Buffer.from(mapUrl.slice(mapUrl.indexOf(",") + 1), "base64").toString());
  if (payload.sources.length !== 1) throw new Error("The script was made from several files.");
  const map = new SourceMap(payload);
  return (line, column) => {
    const entry = map.findEntry(line, column);
    return entry.generatedLine === line && entry.originalLine !== undefined ? entry.originalLine + 1 : null;
  };
}

module.exports = { measure };
