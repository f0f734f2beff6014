# This stands in for ctest in a probe, and chooses the tests unless the command has its own way to.

tm_leave_tests_alone "$@"
for tm_argument; do
  case $tm_argument in
    -[RIUSDTMN]* | --tests-* | --union | --script* | --dashboard* | --test-action* | --test-model* | \
      --build-* | --rerun-failed | --show-only* | --no-tests* | --) tm_hand_over "$@" ;;
  esac
done
IFS= read -r tm_only <"$tm_folder/only"
tm_hand_over "$@" -R "$tm_only"
