// Jest asks a sequencer for the order of the files that it found. This one leaves out those that were not chosen.
"use strict";

const { isChosen } = require("./session.cjs");

module.exports = class Sequencer {
  sort(tests) {
    return tests.filter((test) => isChosen(test.path));
  }

  shard(tests) {
    return tests;
  }

  allFailedTests(tests) {
    return tests;
  }

  cacheResults() {}
};
