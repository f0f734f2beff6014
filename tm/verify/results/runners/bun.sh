# This stands in for bun in a probe, and gives a plain `bun test` the chosen files that are below it.

tm_leave_tests_alone "$@"
if [ "$*" = test ] && ! grep -qs coverageThreshold bunfig.toml; then
  while IFS= read -r tm_file; do
    case $tm_file in "$PWD"/*) [ ! -f "$tm_file" ] || set -- "$@" "${tm_file#"$PWD"/}" ;; esac
  done <"$tm_folder/only"
fi
tm_hand_over "$@"
