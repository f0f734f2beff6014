// AVA. It takes no reporters, so this listens to the events that feed its own.
"use strict";

const { join } = require("path");
const { pathToFileURL } = require("url");
const { Report, chosenFiles, enterTests, fromRoot, quietly } = require("./report.cjs");

const CRASHES = ["uncaught-exception", "unhandled-rejection", "internal-error", "worker-failed", "process-exit"];

function errorOf({ err, type }) {
  if (!err) return type.replace("-", " ");
  if (err.originalError && err.originalError.cause instanceof Error) return err.originalError.cause;
  const details = (err.formattedDetails || err.values || []).map(({ label, formatted }) => `${label}\n${formatted}`);
  const message = [err.message, ...details, err.formattedError].filter(Boolean).join("\n");
  return { name: err.name, message, stack: err.stack };
}

function select(files) {
  const chosen = chosenFiles();
  const kept = chosen ? files.filter((file) => chosen.has(fromRoot(file))) : [];
  // AVA fails if it has no file to run.
  if (kept.length) files.splice(0, files.length, ...kept);
}

function listen({ files, status }) {
  const { emitStateChange } = status;
  if (!emitStateChange) return;
  select(files);
  const report = new Report();
  const withTests = new Set();
  const crashed = new Set();

  function hear(event) {
    const { type, testFile: file = ".", title } = event;
    const add = (result, more) => report.add({ file, names: [title], status: result, ms: event.duration, ...more });
    if (type === "selected-test") {
      withTests.add(file);
      if (event.skip || event.todo) add("skipped");
    } else if (type === "test-passed") {
      add(event.knownFailing ? "skipped" : "passed");
    } else if (type === "test-failed" || type === "hook-failed") {
      add("failed", { error: errorOf(event) });
    } else if (CRASHES.includes(type) && !crashed.has(file)) {
      crashed.add(file);
      add("failed", { names: [], error: errorOf(event), isLoadFailure: !withTests.has(file) });
    }
  }

  status.emitStateChange = function (event) {
    quietly(hear)(event);
    return emitStateChange.call(this, event);
  };
  const end = ({ finishedWorkers, remainingTests, timeouts }) =>
    report.end(finishedWorkers === files.length && !remainingTests && !timeouts && !crashed.size);
  process.on("exit", () => quietly(end)(status.stats));
}

async function attach(folder) {
  const { prototype } = (await import(pathToFileURL(join(folder, "lib/api.js")).href)).default;
  const { emit } = prototype;
  prototype.emit = function (event, ...args) {
    if (event === "run") quietly(listen)(args[0]);
    return emit.call(this, event, ...args);
  };
}

function watch(folder) {
  enterTests("ava");
  // Importing at once would start Node's module loader before the user's own preloads have run.
  setImmediate(() => attach(folder).catch(() => {}));
}

module.exports = { watch };
