// Vitest. A reporter named on the command line would displace those in the configuration, so this reads
// Vitest's own state each time that it tells its reporters something.
"use strict";

const { existsSync, readdirSync } = require("fs");
const { join } = require("path");
const { pathToFileURL } = require("url");
const { Report, chosenFiles, enterTests, fromRoot, quietly } = require("./report.cjs");

const isFailed = (task) => Boolean(task.result) && task.result.state === "fail";

function statusOf(test) {
  const state = test.result ? test.result.state : test.mode;
  if (state === "fail") return "failed";
  if (state === "pass") return test.fails ? "skipped" : "passed";
  return state === "skip" || state === "todo" || test.mode === "skip" ? "skipped" : null;
}

function record(report, file) {
  const project = [file.projectName, file.meta && file.meta.typecheck && "types"].filter(Boolean).join(" ");

  function visit(task, names) {
    const { errors = [], duration, note } = task.result || {};
    const common = { file: file.filepath, project, names, ms: duration, error: errors[0] };
    if (task.tasks) {
      for (const inner of task.tasks) visit(inner, [...names, inner.name]);
      if (isFailed(task) && errors.length) {
        report.add({ ...common, status: "failed", isLoadFailure: task === file && !task.tasks.length });
        report.complete = false;
      }
    } else if (statusOf(task)) {
      report.add({ ...common, status: statusOf(task), reason: note });
    } else {
      report.complete = false;
    }
  }

  visit(file, []);
}

/** List the files that Vite has served. The tests run in workers, whose calls cannot be seen from here. */
function servedFiles(vitest) {
  const servers = vitest.projects.map((project) => project.vite || project.server);
  const graphs = servers.flatMap((server) => Object.values(server.environments || [server]));
  const modules = graphs.flatMap(({ moduleGraph }) => [...moduleGraph.idToModuleMap.values()]);
  return modules.map((each) => each.file).filter(Boolean);
}

function listen(vitest) {
  if (vitest.mode === "benchmark" || Object.prototype.hasOwnProperty.call(vitest, "report")) return;
  const report = new Report();
  const recorded = new Set();
  const tell = vitest.report;

  const hear = quietly((event) => {
    const isEnd = event === "onFinished" || event === "onTestRunEnd";
    if (!isEnd && event !== "onTaskUpdate") return;
    for (const file of vitest.state.getFiles()) {
      const isDone = file.result && (file.result.state === "pass" || isFailed(file));
      if (recorded.has(file.id) || !(isDone || isEnd)) continue;
      recorded.add(file.id);
      if (!file.result && file.mode !== "skip" && file.mode !== "todo") report.complete = false;
      record(report, file);
    }
    if (!isEnd) return;
    // With --bail, the tests that were not reached are marked as skipped or left out.
    const hasBailed = vitest.config.bail && vitest.state.getFiles().some(isFailed);
    report.end(!hasBailed && !vitest.isCancelling && !vitest.state.getUnhandledErrors().length);
    if (chosenFiles()) require("./ran.cjs").note([], servedFiles(vitest));
  });

  vitest.report = function (event, ...args) {
    hear(event);
    return tell.call(this, event, ...args);
  };
}

function watchClass({ prototype }) {
  const { runFiles, start } = prototype;
  const chosen = chosenFiles();
  let outer = null;

  prototype.start = function (...args) {
    outer = outer || this;
    if (outer === this) quietly(listen)(this);
    if (outer === this && chosen) {
      this.config.passWithNoTests = true;
      this.config.coverage.enabled = false;
    }
    return start.apply(this, args);
  };
  if (chosen) {
    prototype.runFiles = function (specifications, ...rest) {
      const isChosen = (each) => !each.moduleId || chosen.has(fromRoot(each.moduleId));
      return runFiles.call(this, specifications.filter(isChosen), ...rest);
    };
  }
}

/** Reach an older Vitest, which does not export its class, through the object that orders its files. */
function watchSequencer({ prototype }) {
  const { sort } = prototype;
  prototype.sort = function (...args) {
    quietly(listen)(this.ctx);
    return sort.apply(this, args);
  };
}

async function attach(folder) {
  const load = (...path) => import(pathToFileURL(join(folder, "dist", ...path)).href);
  const chunks = existsSync(join(folder, "dist/chunks")) ? readdirSync(join(folder, "dist/chunks")) : [];
  for (const chunk of chunks.filter((name) => /^cli-api\..*\.js$/.test(name))) {
    const found = Object.values(await load("chunks", chunk)).find((each) => each && each.name === "Vitest");
    if (found) return watchClass(found);
  }
  return watchSequencer((await load("node.js")).BaseSequencer);
}

function watch(folder) {
  enterTests("vitest");
  // Importing at once would start Node's module loader before the user's own preloads have run.
  setImmediate(() => attach(folder).catch(() => {}));
}

module.exports = { watch };
