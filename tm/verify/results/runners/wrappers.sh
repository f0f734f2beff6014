# What the wrappers share. This runs in any image, so it is plain POSIX sh, and its
# variables have a prefix so that they replace none in the tests' environment.

# dash drops variables with names like CARGO_BIN_EXE_my-tool. If there were any, bash takes over with them.
if [ -z "${BASH_VERSION-}" ] && command -v bash >/dev/null; then
  tm_dropped=$({ tr '\000\n' '\n ' <"/proc/$$/environ" | grep '^[A-Za-z0-9_][A-Za-z0-9_]*[-.][^=]*='; } 2>/dev/null)
  if [ -n "$tm_dropped" ]; then
    set -f
    IFS='
'
    exec env $tm_dropped bash "$0" "$@"
  fi
fi

tm_is_inside_tests() {
  [ -n "${TM_INSIDE_TESTS-}${CTEST_INTERACTIVE_DEBUG_MODE-}${DASHBOARD_TEST_FROM_CTEST-}" ]
}

# Runs the program that this script stands in for, with PATH as it would be without the script.
tm_hand_over() {
  tm_rest=$PATH: tm_path=
  while [ -n "$tm_rest" ]; do
    [ "${tm_rest%%:*}" -ef "$tm_folder/bin" ] || tm_path=$tm_path${tm_rest%%:*}:
    tm_rest=${tm_rest#*:}
  done
  PATH=${tm_path%:}
  exec "${0##*/}" "$@"
}

# Does so at once if a test started the script. A test may have passed on PATH and nothing else.
tm_leave_tests_alone() {
  if tm_is_inside_tests || [ -z "${TM_STAND_INS-}" ]; then tm_hand_over "$@"; fi
}

# Makes $tm_record. Fails if the program should just be run: a test started it, or a tool is missing.
tm_begin() {
  if tm_is_inside_tests; then return 1; fi
  for tm_tool in awk cat mktemp sleep; do
    command -v "$tm_tool" >/dev/null || return 1
  done
  tm_record=$(mktemp -d "$tm_folder/run.XXXXXX" 2>/dev/null) || return 1
  export TM_INSIDE_TESTS=1
  : >"$tm_record/output"
}

# Runs a program, and keeps its standard output. That goes to a file, because a pipe would stay open for as
# long as any process that a test left running. The shell's own word on a killed program is dropped.
tm_run() {
  { ("$@" 2>&9 9>&- 8<&-) >>"$tm_record/output"; tm_status=$?; } 9>&2 2>/dev/null
  echo "$tm_status" >"$tm_record/status"
}

# The same, and passes the output on as it comes. Each `cat` goes on from where the last one stopped.
tm_run_aloud() {
  exec 8<"$tm_record/output"
  (
    trap 'kill $! 2>/dev/null; exit' TERM
    while kill -0 $$; do
      sleep 1 >/dev/null &
      wait $!
      cat <&8
    done
  ) 2>/dev/null &
  tm_follower=$!
  tm_run "$@"
  { kill "$tm_follower"; wait "$tm_follower"; } 2>/dev/null
  cat <&8
}

# Ends as the program did.
tm_end() {
  case $tm_status in 132 | 134 | 136 | 137 | 139 | 143) kill "-$((tm_status - 128))" $$ ;; esac
  exit "$tm_status"
}
