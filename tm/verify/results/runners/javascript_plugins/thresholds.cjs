// c8 and nyc. A probe runs too few tests to reach their thresholds, so there they report nothing.
"use strict";

const isProbe = require("./run.json").only.length > 0;

function lift(owner, names) {
  if (!isProbe || !names.every((name) => typeof owner[name] === "function")) return;
  for (const name of names) owner[name] = async () => {};
  process.env.TM_THRESHOLDS_LIFTED = "1";
}

module.exports = {
  liftC8: (loaded) => lift(loaded.exports, ["outputReport"]),
  liftNyc: (loaded) => lift(loaded.exports.prototype, ["checkCoverage", "report"]),
};
