// Every Node process of a check loads this first, so it does little. Its syntax suits even the oldest Node.
"use strict";

try {
  if (require("worker_threads").isMainThread) watch();
} catch (error) {
  // The run goes on unwatched.
}

function watch() {
  // ctest sets one of these for its tests, and reports on them itself.
  if (process.env.CTEST_INTERACTIVE_DEBUG_MODE || process.env.DASHBOARD_TEST_FROM_CTEST) return;
  if (process.env.TM_INSIDE_TESTS) {
    if (process.env.NODE_TEST_CONTEXT && process.env.TM_NODE_TEST_PARENT === String(process.ppid)) {
      require("./node_test.cjs").watchWorker();
    }
    return;
  }
  if (process.env.VITEST_WORKER_ID) return; // A program that embeds Vitest is running its tests.
  keepStandIn(require("./run.json").standIn);
  require("./node_test.cjs").watch();
  watchLibraries();
  watchProgram();
}

// The stand-in for node leaves PATH as it hands over, but the scripts that this process starts need it.
function keepStandIn(folder) {
  if (!folder || !process.env.PATH) return;
  if (process.env.PATH.split(":").indexOf(folder) < 0) process.env.PATH = folder + ":" + process.env.PATH;
  if (!/\/yarn[^/]*$/.test(process.argv[1])) return;
  // Yarn puts a `node` of its own ahead of all others.
  var prototype = require("child_process").ChildProcess.prototype;
  var spawn = prototype.spawn;
  prototype.spawn = function (options) {
    options.envPairs = (options.envPairs || []).map(function (pair) {
      return pair.indexOf("PATH=") ? pair : "PATH=" + folder + ":" + pair.slice(5);
    });
    return spawn.call(this, options);
  };
}

// Jest and Mocha are known by their modules, since other programs, such as react-scripts, embed them.
// Wrapping `require` would show in every stack trace. Node calls this method just before it runs a module.
function watchLibraries() {
  var Module = require("module");
  var original = Module._nodeModulePaths;
  var libraries = [
    [/\/@jest\/test-result\/build$/, ["index.js"], "./jest.cjs", "watchResults"],
    [/\/@jest\/core\/build$/, ["index.js", "jest.js"], "./jest.cjs", "select"],
    [/\/node_modules\/mocha\/lib$/, ["mocha.js", "mocha.cjs"], "./mocha.cjs", "watch"],
    [/\/node_modules\/c8\/lib\/commands$/, ["report.js"], "./thresholds.cjs", "liftC8"],
    [/\/node_modules\/nyc$/, ["index.js"], "./thresholds.cjs", "liftNyc"],
  ];

  function onceLoaded(loading, library) {
    if (!loading || loading.loaded) return;
    Object.defineProperty(loading, "loaded", {
      get: function () {
        return false;
      },
      set: function (value) {
        Object.defineProperty(loading, "loaded", { value: value, writable: true });
        try {
          if (value) require(library[2])[library[3]](loading);
        } catch (error) {
          // The run goes on unwatched.
        }
      },
    });
  }

  Module._nodeModulePaths = function (folder) {
    libraries.forEach(function (library) {
      if (!library[0].test(folder)) return;
      library[1].forEach(function (name) {
        onceLoaded(Module._cache[folder + "/" + name], library);
      });
    });
    return original.apply(this, arguments);
  };
}

// In a probe, linters.sh says whether this start of a package's program can be left out.
function skipIfLinter(name, file) {
  var rules = __dirname + "/../linters/is-needless";
  // A process with a channel to its parent is some program's worker.
  if (process.send || !require("fs").existsSync(rules)) return;
  var program = name === "typescript" && file === "bin/tsc" ? "tsc" : name.replace(/^@biomejs\//, "");
  var words = [rules, program].concat(process.argv.slice(2));
  var asked = require("child_process").spawnSync("/bin/sh", words, { stdio: ["ignore", "ignore", "inherit"] });
  if (asked.status === 0) process.exit(0);
}

// The others are known by the program that Node was given.
function watchProgram() {
  var program = require("fs").realpathSync(process.argv[1]);
  var found = /^(.*\/node_modules\/((?:@[^/]+\/)?[^/]+))\/(.*)$/.exec(program);
  if (!found) return;
  skipIfLinter(found[2], found[3]);
  var plugin = { vitest: "vitest", ava: "ava", playwright: "playwright", "@playwright/test": "playwright" }[found[2]];
  if (plugin && /^(?:entrypoints\/)?(?:vitest|cli)\.m?js$/.test(found[3])) {
    require("./" + plugin + ".cjs").watch(found[1]);
  } else if (/^(?:tap|tape|uvu|jasmine|qunit|@cucumber\/cucumber)$/.test(found[2])) {
    // These runners are not read, but what their tests start must still not count.
    require("./report.cjs").enterTests(found[2]);
  }
}
