# As `is-needless PROGRAM ARGUMENT...`, this exits 0 if that only reads the code and gives its opinion.
# Under a program's own name, it runs the program unless that is so.

tm_has() {
  for tm_word; do
    case $tm_arguments in *" $tm_word "* | *" $tm_word="*) return 0 ;; esac
  done
  return 1
}

tm_ruff_is_set_to_fix() {
  tm_above=$PWD/
  while [ -n "$tm_above" ]; do
    tm_above=${tm_above%/*}
    cat "$tm_above/pyproject.toml" "$tm_above/ruff.toml" "$tm_above/.ruff.toml" 2>/dev/null |
      grep -Eq '^ *(fix|fix-only|extend) *= *[^f ]' && return 0
  done
  return 1
}

tm_is_needless() {
  tm_name=$1
  shift
  case ${1-} in +*) shift ;; esac # It names one of rustup's toolchains.
  tm_arguments=" $* "
  # It would write something, or is asked a question.
  case $tm_arguments in *" --fix"* | *" --write"* | *" --apply"* | *" --output-file"* | *" --suppress"*) return 1 ;; esac
  tm_has -w -o -h -v -V --help --version --init --print-config --showConfig --stdin --add-noqa --install-types \
    --createstub --watch && return 1
  case $tm_name in
    eslint | xo | standard | semistandard | ts-standard | oxlint | stylelint | jshint | tslint | tsd) ;;
    flake8 | pylint | mypy | pyright | pyflakes | pycodestyle | staticcheck | shellcheck) ;;
    prettier) tm_has --check -c ;;
    tsc | vue-tsc) tm_has --noEmit && ! tm_has false -b --build ;;
    biome) case ${1-} in check | lint | ci | format) ;; *) false ;; esac ;;
    black | isort) tm_has --check --check-only ;;
    ruff) case ${1-} in check) ! tm_has --config && ! tm_ruff_is_set_to_fix ;; format) tm_has --check ;; *) false ;; esac ;;
    cargo) case ${1-} in clippy) ;; fmt) tm_has --check ;; *) false ;; esac ;;
    go) [ "${1-}" = vet ] ;;
    golangci-lint) [ "${1-}" = run ] && ! grep -Eqs '^ *fix *[:=] *true' .golangci.* ;;
    # A few tests cannot reach a threshold, and may have measured nothing to report.
    coverage) case ${1-} in report | combine | html | xml | json | lcov) ;; *) false ;; esac ;;
    c8 | nyc) [ "${1-}" = check-coverage ] ;;
    *) false ;;
  esac || return 1
  echo "[tm: $tm_name is skipped in a probe]" >&2
}

if [ "${0##*/}" = is-needless ]; then
  tm_is_needless "$@"
  exit
fi
tm_leave_tests_alone "$@"
tm_is_needless "${0##*/}" "$@" || tm_hand_over "$@"
