# This stands in for node where a script may replace NODE_OPTIONS, and puts the preload back.

tm_leave_tests_alone "$@"
IFS= read -r tm_option <"$tm_folder/option"
case "${NODE_OPTIONS-} $*" in
  *"$tm_option"* | *--permission* | *--experimental-permission*) ;;
  *) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$tm_option" ;;
esac
tm_hand_over "$@"
