// Jest. A reporter named on the command line would displace those in the configuration, so this reads each
// file's result as Jest adds it to its own totals.
"use strict";

const { Report, chosenFiles, enterTests, fromRoot, isInsideTests, quietly } = require("./report.cjs");

const STATUSES = { passed: "passed", failed: "failed" };

/** Replace some of a module's exports, which Jest defines as read-only. */
function override(loaded, replacements) {
  loaded.exports = Object.defineProperties(
    {},
    {
      ...Object.getOwnPropertyDescriptors(loaded.exports),
      ...Object.getOwnPropertyDescriptors(replacements),
    },
  );
}

function record(report, result) {
  const file = result.testFilePath;
  const project = result.displayName && (result.displayName.name || result.displayName);
  for (const test of result.testResults) {
    report.add({
      file,
      project,
      names: [...test.ancestorTitles, test.title],
      status: (!(test.failing && test.status === "passed") && STATUSES[test.status]) || "skipped",
      ms: test.duration,
      error: (test.failureMessages || [])[0],
    });
  }
  const error = result.testExecError;
  if (error) {
    const isLoadFailure = !result.testResults.length;
    report.add({ file, project, status: "failed", error: error.message ? error : result.failureMessage, isLoadFailure });
  }
}

/** Watch @jest/test-result. */
function watchResults(loaded) {
  const original = loaded.exports;
  const reports = new WeakMap();
  let isRunning = () => false;

  const begin = quietly((totals) => {
    if (isInsideTests("jest") || isRunning()) return;
    enterTests("jest");
    const report = new Report();
    reports.set(totals, report);
    isRunning = () => totals.testResults.length < totals.numTotalTestSuites;
    const hasDied = () => totals.testResults.length < totals.numTotalTestSuites;
    const end = () => report.end(!isRunning() && !totals.wasInterrupted && !totals.runExecError, hasDied());
    process.setMaxListeners(process.getMaxListeners() && process.getMaxListeners() + 1);
    process.on("exit", quietly(end));
  });

  override(loaded, {
    makeEmptyAggregatedTestResult(...args) {
      const totals = original.makeEmptyAggregatedTestResult(...args);
      begin(totals);
      return totals;
    },
    addResult(totals, result) {
      if (reports.has(totals)) quietly(record)(reports.get(totals), result);
      return original.addResult(totals, result);
    },
  });
}

/** Make @jest/core run only the chosen files. */
function select(loaded) {
  const chosen = !isInsideTests("jest") && chosenFiles();
  if (!chosen) return;
  const { SearchSource, runCLI } = loaded.exports;
  const { getTestPaths } = SearchSource.prototype;
  SearchSource.prototype.getTestPaths = async function (...args) {
    const found = await getTestPaths.apply(this, args);
    return { ...found, tests: found.tests.filter((test) => chosen.has(fromRoot(test.path))) };
  };
  const lenient = { passWithNoTests: true, coverage: false, collectCoverage: false };
  override(loaded, { runCLI: (options, ...rest) => runCLI({ ...options, ...lenient }, ...rest) });
  require("./ran.cjs").watch();
  require("./ran.cjs").watchJestWorkers();
}

module.exports = { select, watchResults };
