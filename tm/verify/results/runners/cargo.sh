# cargo starts each program through this as `runner`, and starts this as `rustdoc`. A test program gets
# its own arguments. If its output does not name every test, as under -q, it is then asked for their list.

tm_list() { "$tm_program" "$@" 2>/dev/null </dev/null; }

tm_names_are_missing() {
  LC_ALL=C awk -v kind="$tm_kind" '
    /^running [0-9]+ tests?$/ { expected += $2; starts++ }
    /^test .* \.\.\. / { named++ }
    /^test result: / { ended = 1 }
    END { exit !(ended && (named != expected || (starts > 1 && kind != "doc"))) }
  ' "$tm_record/output"
}

tm_has_chosen_tests() {
  # Of a root file outside the workspace's folder, the path does not tell.
  case $tm_source in /* | *../* | *\\*) return 0 ;; esac
  while read -r tm_name tm_file; do
    case /$tm_file in *"/$tm_source") return 0 ;; esac
  done <"$tm_folder/only"
  return 1
}

# macOS takes cargo's library path away from a shell, so it is put together again.
case ${OSTYPE-} in darwin*)
  tm_built=${1%/*}/..
  tm_native=$(cat "$tm_built"/build/*/output 2>/dev/null |
    awk 'sub(/^cargo::?rustc-link-search=([a-z]+=)?/, "") { printf "%s:", $0 }')
  tm_standard=$("${RUSTC:-rustc}" --print target-libdir 2>/dev/null)
  export DYLD_FALLBACK_LIBRARY_PATH="$tm_native$tm_built/deps:$tm_built:$tm_standard:$HOME/lib:/usr/local/lib:/usr/lib"
  ;;
esac

if [ "${0##*/}" = rustdoc ]; then
  tm_kind=doc tm_source= tm_program=${CARGO%/*}/rustdoc
  [ -x "$tm_program" ] || tm_program=rustdoc
  case " $* " in *" --list "*) exec "$tm_program" "$@" ;; *" --test "*) ;; *) exec "$tm_program" "$@" ;; esac
else
  # This runner has taken the place of the one that `cargo miri` sets.
  if [ -n "${MIRI_SYSROOT-}" ]; then exec cargo-miri runner "$@"; fi
  tm_kind=program tm_source= tm_program=$1
  shift
  # A test program's name ends in a hash, and one from `cargo run` does not. nextest has its own report.
  case ${tm_program##*/} in *-????????????????) ;; *) exec "$tm_program" "$@" ;; esac
  case " $* " in *" --list "* | *" --bench "*) exec "$tm_program" "$@" ;; esac
  if [ -n "${NEXTEST-}" ] || [ ! -f "$tm_program.d" ]; then TM_INSIDE_TESTS=1 exec "$tm_program" "$@"; fi
  # rustc has listed the program's sources beside it, and the first is its root.
  read -r tm_source <"$tm_program.d"
  tm_source=${tm_source#*: }
  tm_source=${tm_source%%.rs *}
  tm_source=${tm_source%.rs}.rs
fi
if [ -f "$tm_folder/no-others" ] && ! tm_is_inside_tests; then
  [ "$tm_kind" = program ] && tm_has_chosen_tests || exit 0
fi
tm_begin || exec "$tm_program" "$@"
printf '%s\n' "$PWD" "$tm_kind" "$tm_source" >"$tm_record/about"

# Each line of `only` is a test's name and its program's root file. The command's own filters are kept.
if [ -f "$tm_folder/only" ] && [ "$tm_kind" = program ] && { [ $# = 0 ] || [ "$*" = --quiet ]; }; then
  tm_count=$#
  while read -r tm_name tm_file; do
    case /$tm_file in *"/$tm_source") set -- "$@" "$tm_name" ;; esac
  done <"$tm_folder/only"
  if [ $# != "$tm_count" ]; then set -- --exact "$@"; fi
fi

tm_run_aloud "$tm_program" "$@"
if tm_names_are_missing; then
  if [ "$tm_kind" = doc ]; then
    tm_list "$@" --test-args --list >"$tm_record/all"
    tm_list "$@" --test-args --list --test-args --ignored >"$tm_record/ignored"
  else
    tm_list --list "$@" >"$tm_record/all"
    tm_list --list --ignored "$@" >"$tm_record/ignored"
  fi
fi
# cargo stops at the first program that fails, and a chosen test may be in a later one.
if [ -f "$tm_folder/go-on" ]; then exit 0; fi
tm_end
