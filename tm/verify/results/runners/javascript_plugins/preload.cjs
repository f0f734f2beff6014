// Every Node process of a check loads this first, so it does little, in syntax that any version can parse.
"use strict";

try {
  if (require("worker_threads").isMainThread) watch();
} catch (error) {
  // The run goes on unwatched.
}

function watch() {
  if (process.env.TM_INSIDE_TESTS) {
    if (process.env.NODE_TEST_CONTEXT && process.env.TM_NODE_TEST_PARENT === String(process.ppid)) {
      require("./node_test.cjs").watchWorker();
    }
    return;
  }
  require("./node_test.cjs").watch();
}
