// Notes which of the project's files a probe's tests ran, from V8's own record of the functions it has called.
"use strict";

const { mkdirSync, writeFileSync } = require("fs");
const { isAbsolute, join } = require("path");
const { chosenFiles, fromRoot, quietly } = require("./report.cjs");

// Compilers add these to a module, and they run as it loads.
const ADDED = /^(?:Object\.<anonymous>$|get$|_interop|_getRequireWildcard|_export|__|<static_init)/;
let isWatching = false;

function ownFiles(places) {
  const paths = places.filter((place) => isAbsolute(place) || place.startsWith("file:"));
  const outside = /^\.\.\/|(^|\/)node_modules\//;
  return paths
    .filter((path) => !path.includes("/node_modules/"))
    .map(quietly(fromRoot))
    .filter((path) => path && !outside.test(path));
}

/** Write the files in which a function was called or, if those are only the tests' own, the loaded ones. */
function note(called, loaded) {
  const chosen = chosenFiles();
  if (!chosen) return;
  const own = ownFiles(called);
  const files = own.some((file) => !chosen.has(file)) ? own : ownFiles(loaded);
  const folder = join(__dirname, "../ran");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `node-${process.pid}`), files.join("\n"));
}

/** Begin to count calls, unless a coverage tool or a debugger is using V8's record. */
function startCounting() {
  const inspector = require("inspector");
  if (process.env.NODE_V8_COVERAGE || inspector.url()) return null;
  const session = new inspector.Session();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: false, detailed: false });
  return session;
}

/** Watch this process until it ends. */
function watch() {
  if (isWatching || !chosenFiles()) return;
  isWatching = true;
  const session = quietly(startCounting)();
  const isCall = ({ functionName, ranges: [{ count, startOffset }] }) =>
    count && (functionName ? !ADDED.test(functionName) : startOffset > 0);
  function end() {
    let scripts = [];
    if (session) session.post("Profiler.takePreciseCoverage", (error, taken) => (scripts = error ? [] : taken.result));
    const called = scripts.filter((script) => script.functions.some(isCall));
    const urls = (some) => some.map((script) => script.url);
    note(urls(called), [...urls(scripts), ...Object.keys(require.cache)]);
  }
  process.setMaxListeners(process.getMaxListeners() && process.getMaxListeners() + 1);
  process.on("exit", quietly(end));
}

/** Watch the processes that jest-worker starts as well. Their tests see nothing of it. */
function watchJestWorkers() {
  const { prototype } = require("child_process").ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    const isWorker = quietly(() => /jest-worker\/build\/.*processChild\.js$/.test(options.args.slice(-1)[0]))();
    if (isWorker) options.args.splice(1, 0, `--require=${__filename}`);
    return spawn.call(this, options);
  };
}

if (process.execArgv[0] === `--require=${__filename}`) {
  process.execArgv.shift();
  quietly(watch)();
}

module.exports = { note: quietly(note), watch: quietly(watch), watchJestWorkers: quietly(watchJestWorkers) };
