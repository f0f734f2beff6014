// Playwright Test, which adds the reporter named in PW_TEST_REPORTER to the user's own.
"use strict";

const { Report, chosenFiles, enterTests, fromRoot, quietly } = require("./report.cjs");

/** Give the file that Playwright loaded, which may have had a helper define the test. */
function fileOf(test) {
  let suite = test.parent;
  while (suite.parent.parent.parent) suite = suite.parent;
  return suite.location.file;
}

function record(report, test) {
  const result = test.results[test.results.length - 1];
  const wasNotReached = test.outcome() === "skipped" && test.expectedStatus !== "skipped";
  if (!result || result.status === "interrupted" || wasNotReached) {
    report.complete = false;
    return;
  }
  const [, project, , ...names] = test.titlePath();
  const { error = { message: "Expected to fail, but passed." } } = test.results.find((each) => each.error) || {};
  const excuse = test.annotations.find(({ type }) => ["skip", "fixme", "fail"].includes(type));
  report.add({
    file: fileOf(test),
    project,
    names,
    // Playwright forbids equal titles, so these are repeats of one test.
    key: test.titlePath().join("\n"),
    status: test.outcome() === "unexpected" ? "failed" : test.expectedStatus === "passed" ? "passed" : "skipped",
    ms: result.duration,
    error: error.stack || error.message || error.value,
    reason: excuse && excuse.description,
  });
}

class Reporter {
  constructor() {
    delete process.env.PW_TEST_REPORTER;
    const report = quietly(() => new Report())();
    const recorded = new Set();
    let root = null;

    this.onBegin = (_, suite) => {
      root = suite;
    };
    this.onError = quietly((error) => {
      report.complete = false;
      if (error.location && !(root && root.allTests().length)) {
        report.add({ file: error.location.file, status: "failed", error, isLoadFailure: true });
      }
    });
    // A failure waits for the end while it may be retried.
    this.onTestEnd = quietly((test, result) => {
      if (result.retry < test.retries && result.status !== test.expectedStatus) return;
      recorded.add(test);
      record(report, test);
    });
    this.onEnd = quietly(({ status }) => {
      for (const test of root.allTests()) if (!recorded.has(test)) record(report, test);
      report.end(status === "passed" || status === "failed");
    });
  }

  printsToStdio() {
    return false;
  }

  /** Only recent versions call this. */
  async preprocess({ suite, testRun }) {
    const chosen = chosenFiles();
    if (!chosen) return;
    const others = quietly(() => suite.allTests().filter((test) => !chosen.has(fromRoot(fileOf(test)))))() || [];
    // Playwright fails if it has no test to run, and refuses to exclude those of a setup project.
    if (others.length < suite.allTests().length) others.forEach(quietly((test) => testRun.exclude(test)));
  }
}

Reporter.watch = () => {
  if (process.argv[2] !== "test") return;
  enterTests("playwright");
  if (!process.env.PW_TEST_REPORTER && !process.argv.includes("--list")) process.env.PW_TEST_REPORTER = __filename;
};

module.exports = Reporter;
