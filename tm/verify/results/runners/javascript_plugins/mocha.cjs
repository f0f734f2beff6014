// Mocha. It takes one reporter, which is the user's, so this listens to the runner itself.
"use strict";

const { Report, chosenFiles, enterTests, fromRoot, isInsideTests, quietly } = require("./report.cjs");

/** Drop the tests of other files. Those files are still loaded, since they may set up hooks and globals. */
function prune(suite, chosen) {
  suite.tests = suite.tests.filter((test) => !test.file || chosen.has(fromRoot(test.file)));
  for (const inner of suite.suites) prune(inner, chosen);
}

function listen(mocha, runner, report, onEnd) {
  const on = (event, listener) => runner.prependListener(event, quietly(listener));
  let tests = 0;

  function add(test, status, error) {
    const file = test.file || (test.parent && test.parent.file) || ".";
    report.add({ file, names: test.titlePath(), key: test, status, ms: test.duration, error });
  }

  on("pass", (test) => add(test, "passed"));
  on("pending", (test) => add(test, "skipped"));
  on("fail", (test, error) => {
    if (test.type !== "test" || mocha.options.bail || mocha.suite.bail()) report.complete = false;
    add(test, "failed", error);
  });
  on("test end", () => (tests += 1));
  const onExit = quietly(() => report.end(false, tests < runner.total));
  process.once("exit", onExit);
  on("end", () => {
    process.removeListener("exit", onExit);
    report.end(tests >= runner.total);
    onEnd();
  });
}

function watch(loaded) {
  const { prototype } = loaded.exports;
  const { loadFilesAsync, run } = prototype;
  // An instance that a test makes, while this one runs, is not watched.
  let outer = null;

  const claim = quietly((mocha) => {
    if (!outer && !isInsideTests("mocha")) {
      enterTests("mocha");
      outer = { mocha, report: new Report() };
      if (chosenFiles()) require("./ran.cjs").watch();
    }
    return outer && outer.mocha === mocha && outer.report;
  });

  if (loadFilesAsync) {
    prototype.loadFilesAsync = function (...args) {
      const report = claim(this);
      let file = ".";
      if (report) this.suite.on("pre-require", (_, path) => (file = path || file));
      const loading = loadFilesAsync.apply(this, args);
      if (report) loading.catch((error) => report.add({ file, status: "failed", error, isLoadFailure: true }));
      return loading;
    };
  }

  prototype.run = function (...args) {
    const report = claim(this);
    const chosen = report && chosenFiles();
    if (chosen) {
      quietly(prune)(this.suite, chosen);
      this.options.failZero = false;
    }
    const runner = run.apply(this, args);
    if (report) quietly(listen)(this, runner, report, () => (outer = null));
    return runner;
  };
}

module.exports = { watch };
