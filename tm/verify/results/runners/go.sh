# go starts each program through this (`-exec`). A test program is made to name every test, and go is given
# the output that it would have had otherwise.

# Without `-exec`, go would have looked for such a program itself.
if [ -n "${GOOS-}${GOARCH-}" ]; then
  tm_launcher=$(go env GOOS GOARCH GOHOSTOS GOHOSTARCH 2>/dev/null | {
    read -r os && read -r arch && read -r host_os && read -r host_arch &&
      [ "$os/$arch" != "$host_os/$host_arch" ] && command -v "go_${os}_${arch}_exec"
  }) && exec "$tm_launcher" "$@"
fi

case $1 in *.test) ;; *) exec "$@" ;; esac
tm_verbose=
for tm_argument; do
  case $tm_argument in
    -test.v=false | -test.list* | -test.bench=* | -test.fuzz=*) exec "$@" ;;
    -test.v | -test.v=*) tm_verbose=1 ;;
  esac
done
tm_begin || exec "$@"
printf '%s\n' "$PWD" "$@" >"$tm_record/about"

tm_program=$1
shift
# The last -test.run counts, so the command's own is kept.
if [ -f "$tm_folder/only" ]; then set -- "-test.run=$(cat "$tm_folder/only")" "$@"; fi
tm_both_streams() { exec "$@" 2>&1; }

if [ -n "$tm_verbose" ]; then
  tm_run_aloud tm_both_streams "$tm_program" "$@"
  tm_end
fi

tm_run tm_both_streams "$tm_program" -test.v=true "$@"
# With -v, a test's log comes as it is written. Without, it comes under the test's name, if that failed.
LC_ALL=C awk '
  function pass_on(before) { if (before ~ /[^ ]/) printf "%s", before }
  match($0, /=== (RUN  |CONT |NAME |PAUSE) /) {
    pass_on(substr($0, 1, RSTART - 1))
    test = substr($0, RSTART + RLENGTH)
    logging = 0
    next
  }
  match($0, /--- (PASS|FAIL|SKIP): [^ ]+ \([0-9.]+s\)$/) {
    before = substr($0, 1, RSTART - 1)
    split(substr($0, RSTART), words, " ")
    if (words[2] == "FAIL:") {
      print
      if (before ~ /[^ ]/) before = ""
      for (i = 1; i <= count[words[3]]; i++) print before kept[words[3], i]
    } else pass_on(before)
    delete count[words[3]]
    test = ""
    next
  }
  test != "" && (/^    [^ :]+:[0-9]+: / || (logging && /^        /)) {
    kept[test, ++count[test]] = $0
    logging = 1
    next
  }
  { logging = 0; print }
' "$tm_record/output"
tm_end
