// What the plugins share: writing results in the format of event_files.py, and choosing files.
"use strict";

// These are taken now, because tests replace them with mocks.
const { mkdirSync, openSync, realpathSync, statSync, writeSync } = require("fs");
const { isAbsolute, join, relative, resolve } = require("path");
const { fileURLToPath } = require("url");
const { inspect } = require("util");
const { stringify } = JSON;
const run = require("./run.json");

const root = realpathSync(run.root);
const startedIn = process.cwd();
let outerKind = null;
const FRAME = /^\s*(?:at|❯) (?:.*? \(|async )?(.+?)(?:\?[^:]*)?:(\d+):\d+\)?(?: \{)?$/gm;

/** Wrap a listener, so that a fault in it cannot reach the runner. */
function quietly(listener) {
  return function (...args) {
    try {
      return listener.apply(this, args);
    } catch (error) {
      return undefined;
    }
  };
}

/** Give a path or file URL from the project's root. */
function fromRoot(file) {
  const path = resolve(startedIn, file.startsWith("file:") ? fileURLToPath(file) : file);
  return relative(root, quietly(realpathSync)(path) || path);
}

/** Tell whether a runner of another kind has begun its tests in this process. */
function isInsideTests(kind) {
  return Boolean(process.env.TM_INSIDE_TESTS) && outerKind !== kind;
}

/** Silence runners that tests start, and give the tests the NODE_OPTIONS and PATH that they would have had. */
function enterTests(kind) {
  outerKind = kind;
  process.env.TM_INSIDE_TESTS = "1";
  const rest = (process.env.NODE_OPTIONS || "").replace(run.option, "").trim();
  if (rest) process.env.NODE_OPTIONS = rest;
  else delete process.env.NODE_OPTIONS;
  if (run.standIn && process.env.PATH) process.env.PATH = process.env.PATH.split(`${run.standIn}:`).join("");
}

/** Give the files that alone need to run, or null for all. */
function chosenFiles() {
  // With fewer tests a coverage threshold would fail, and end `a && b` before `b`.
  const isMeasured = (process.env.NODE_V8_COVERAGE || process.env.NYC_CONFIG) && !process.env.TM_THRESHOLDS_LIFTED;
  const exists = quietly((file) => statSync(join(root, file)).isFile());
  return run.only.length && !isMeasured && run.only.every(exists) ? new Set(run.only) : null;
}

function framesIn(stack) {
  const frames = [];
  for (const [, place, line] of stack.matchAll(FRAME)) {
    const isFile = isAbsolute(place) || place.startsWith("file:") || quietly(statSync)(resolve(startedIn, place));
    const path = isFile && quietly(fromRoot)(place);
    if (path && !/^\.\.\/|(^|\/)node_modules\//.test(path)) frames.unshift(`${path}:${line}`);
  }
  return frames.slice(-20);
}

/** Give the message and frames of whatever was thrown, or of its printed form. */
function explain(error) {
  const plain = (text) => String(text).slice(0, 20000).replace(/\x1b\[[\d;]*m/g, "");
  const isText = typeof error === "string";
  const stack = plain(isText ? error : (error && error.stack) || "");
  let message = isText ? error : (error && error.message) || stack || inspect(error);
  if (error && /^(?!Assertion)\w+Error$/.test(error.name) && !String(message).includes(error.name)) {
    message = `${error.name}: ${message}`;
  }
  message = plain(message).split(/\n\s+at .*(?::\d+:\d+|<anonymous>)/)[0];
  if (isText) message = message.replace(/^Error: /, "");
  return { message: message.split(`${root}/`).join("").trim(), frames: framesIn(stack) };
}

/** One start of a runner. Each line is written at once, so a crash loses nothing. */
class Report {
  constructor() {
    const folder = join(__dirname, "events");
    mkdirSync(folder, { recursive: true });
    this.descriptor = openSync(join(folder, `${process.pid}-${process.hrtime.bigint()}`), "ax");
    this.seen = new Map();
    this.numbers = new Map();
    this.complete = true;
    this.write({ event: "start" });
  }

  write(event) {
    const wellFormed = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
    quietly(writeSync)(this.descriptor, `${stringify(event, wellFormed)}\n`);
  }

  /**
   * Record a test, or with no names a whole file. Tests of equal names are numbered from the second on.
   * A `key` marks a test that may be recorded again, and then keeps its id.
   */
  add({ file, project, names = [], key, status, ms, error, reason, isLoadFailure = false }) {
    try {
      const path = fromRoot(file);
      const title = [path || ".", ...names].join(" > ").split(`${root}/`).join("").slice(0, 4000);
      const name = project ? `[${project}] ${title}` : title;
      const count = this.numbers.get(key) || (this.seen.get(name) || 0) + 1;
      if (!this.numbers.has(key)) this.seen.set(name, count);
      if (key) this.numbers.set(key, count);
      const why = status === "failed" ? explain(error) : { message: typeof reason === "string" ? reason : "" };
      this.write({
        event: "test",
        id: count > 1 && names.length ? `${name} (${count})` : name,
        status,
        seconds: (ms || 0) / 1000,
        file: path,
        message: why.message.slice(0, 5000),
        frames: why.frames,
        is_load_failure: isLoadFailure,
      });
    } catch (fault) {
      this.complete = false;
    }
  }

  end(complete = true, died = false) {
    this.write({ event: "end", complete: Boolean(complete && this.complete), died });
  }
}

module.exports = { Report, chosenFiles, enterTests, fromRoot, isInsideTests, quietly };
