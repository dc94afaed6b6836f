// Every Node that the command starts loads this, so it only finds out which runner, if any, the process is.
"use strict";

const fs = require("fs");
const path = require("path");

const JEST = /\/(jest|jest-cli)\/bin\/jest(\.js)?$|\/react-scripts\/scripts\/test\.js$/;
const VITEST = /\/vitest\/vitest\.mjs$/;

function attach() {
  const script = process.argv[1] && fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : "";
  const workerOf = process.env.DISPATCH_WORKER_OF;
  delete process.env.DISPATCH_WORKER_OF;
  if (workerOf) return require(`./${workerOf}.cjs`).attachToWorker();
  if (JEST.test(script)) return require("./jest.cjs").attach();
  if (VITEST.test(script)) return require("./vitest.cjs").attach(path.dirname(script));

  // The shim takes itself off PATH, and a script that this process starts may need it again.
  const shims = path.join(__dirname, "bin");
  if (fs.existsSync(shims) && !process.env.PATH.includes(shims)) process.env.PATH = `${shims}:${process.env.PATH}`;
  require("./node.cjs").attach();
}

try {
  if (require("worker_threads").isMainThread) attach();
} catch (error) {
  // The tests then run unrecorded.
}
