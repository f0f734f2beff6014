// node:test. Adding a --test-reporter would displace the default one and unpair the user's own, so this
// listens to the stream that feeds them. Each file's process reports its tests, and `node --test` reports
// only what they cannot: files that crashed or that define no test.
"use strict";

const EventEmitter = require("events");
const { resolve } = require("path");

/** Call `listener` with each new emitter of one of Node's own classes, until it returns true. */
function onNew(className, listener) {
  const init = EventEmitter.init;
  let isDone = false;
  EventEmitter.init = function hook(...args) {
    const result = init.apply(this, args);
    try {
      if (!isDone && this.constructor.name === className) isDone = listener(this);
      if (isDone && EventEmitter.init === hook) EventEmitter.init = init;
    } catch (error) {
      // The run goes on unwatched.
    }
    return result;
  };
}

function callers() {
  const { stackTraceLimit, prepareStackTrace } = Error;
  Object.assign(Error, { stackTraceLimit: 30, prepareStackTrace: undefined });
  const { stack } = new Error();
  Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  return stack;
}

const isCalledByRunner = () => callers().includes("node:internal/test_runner/runner");

/** Call `listener` with a stream that was made before the preload ran, just ahead of its first event. */
function onEarlierStream(listener) {
  const { emit } = EventEmitter.prototype;
  EventEmitter.prototype.emit = function (...args) {
    if (typeof args[0] === "string" && args[0].startsWith("test:")) {
      EventEmitter.prototype.emit = emit;
      listener(this);
    }
    return emit.apply(this, args);
  };
}

/** Watch a process that may turn out to be `node --test`, a caller of `run()` or a file of tests. */
function watch() {
  // With --test-isolation=none, the runner has already begun, and it is what loads the preload.
  if (process.execArgv.includes("--test") && isCalledByRunner()) {
    const { enterTests, quietly } = require("./report.cjs");
    enterTests("node:test");
    onEarlierStream(quietly(watchFiles));
    return;
  }
  let isOuter = false;
  onNew("TestsStream", (stream) => {
    if (process.env.TM_INSIDE_TESTS && !isOuter) return true;
    isOuter = true;
    if (isCalledByRunner()) {
      watchFiles(stream);
      return false;
    }
    require("./report.cjs").enterTests("node:test");
    delete process.env.TM_NODE_TEST_PARENT;
    watchTests(stream, process.argv[1]);
    require("./ran.cjs").watch();
    return true;
  });
}

/** Watch the process in which `node --test` runs one file. */
function watchWorker() {
  const { chosenFiles, enterTests, fromRoot } = require("./report.cjs");
  const file = process.argv[1];
  const chosen = chosenFiles();
  if (chosen && !chosen.has(fromRoot(file))) process.exit(0);
  if (chosen) require("./ran.cjs").watch();
  enterTests("node:test");
  delete process.env.TM_NODE_TEST_PARENT;
  onNew("TestsStream", (stream) => {
    watchTests(stream, file);
    return true;
  });
}

function isWholeFile(test) {
  return test.nesting === 0 && resolve(test.name) === (test.file ? resolve(test.file) : test.name);
}

function causeOf(test) {
  const { error } = test.details;
  return error && error.code === "ERR_TEST_FAILURE" && error.cause !== undefined ? error.cause : error;
}

function watchFiles(stream) {
  const { Report, chosenFiles, fromRoot, quietly } = require("./report.cjs");
  process.env.TM_INSIDE_TESTS = "1";
  process.env.TM_NODE_TEST_PARENT = String(process.pid);
  let hasWorkers = false;
  onNew("ChildProcess", () => (hasWorkers = /at spawn .*\n.*node:internal\/test_runner\/runner/.test(callers())));
  const report = new Report();
  const chosen = chosenFiles();
  const errorOutput = new Map();
  const on = (event, listener) => stream.on(event, quietly(listener));

  on("test:stderr", ({ file, message }) => {
    const path = resolve(file);
    errorOutput.set(path, `${errorOutput.get(path) || ""}${message.replace(/\n?$/, "\n")}`.slice(-20000));
  });
  on("test:pass", (test) => {
    if (isWholeFile(test) && (!chosen || chosen.has(fromRoot(test.name)))) {
      report.add({ file: test.name, status: "passed", ms: test.details.duration_ms });
    }
  });
  on("test:fail", (test) => {
    if (!isWholeFile(test)) return;
    const thrown = /^\w*Error\b[^]*/m.exec(errorOutput.get(resolve(test.name)) || "");
    report.complete = false;
    report.add({
      file: test.name,
      status: "failed",
      ms: test.details.duration_ms,
      error: thrown ? thrown[0] : causeOf(test),
      // A script of bare assertions is itself the test.
      isLoadFailure: Boolean(thrown) && !thrown[0].startsWith("AssertionError"),
    });
  });
  // With --test-isolation=none, the tests run in this process.
  watchTests(stream, null, report, (test) => !hasWorkers && !isWholeFile(test));
}

function watchTests(stream, entry, given, isOurs = () => true) {
  const { Report, quietly } = require("./report.cjs");
  const report = given || new Report();
  const open = [];
  let failures = 0;
  const on = (event, listener) => stream.on(event, quietly(listener));

  function finish(test, passed) {
    if (!isOurs(test)) return;
    const excuse = [test.skip, test.todo, test.expectFailure && passed].find((each) => each || each === "");
    const status = excuse !== undefined ? "skipped" : passed ? "passed" : "failed";
    // A suite is no test, and is named only for a failure that none of its tests shows.
    const isShownBelow = open[test.nesting] && failures > open[test.nesting].failures;
    if (test.details.type === "suite" && (status !== "failed" || isShownBelow)) return;
    if (status === "failed") failures += 1;
    report.add({
      file: entry || test.file || "[eval]",
      names: isWholeFile(test) ? [] : [...open.slice(0, test.nesting).map((parent) => parent.name), test.name],
      status,
      ms: test.details.duration_ms,
      error: causeOf(test),
      reason: excuse,
    });
  }

  on("test:start", ({ name, nesting }) => (open[nesting] = { name, failures }));
  on("test:pass", (test) => finish(test, true));
  on("test:fail", (test) => finish(test, false));
  on("test:plan", ({ nesting }) => nesting === 0 && report.end());
}

module.exports = { watch, watchWorker };
