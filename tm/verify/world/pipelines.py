"""Make each pipeline of a script fail when any part does, except a writer that its reader closed early.

`set -o pipefail` will not do. dash lacks it, and under it `yes | head -1 && npm test` never runs the tests.
So each part runs in a subshell that notes its exit code in a file, which works in every POSIX shell.
"""

import re

from tm.verify.world.shell_syntax import Pipeline, ShellSyntaxError, pipelines_in

# A reader that ends before its writer holds the pipe open for one more second, or 4 MB. Most writers then
# finish, and their own exit code counts. One that does not is excused if SIGPIPE kills it (141), or if it was
# still writing, since Python, curl and others answer a closed pipe with an ordinary error.
# The first two functions keep `$?` for the script's own use.
_FUNCTIONS = """
tm_path=$PATH; tm_tmp=${TMPDIR:-/tmp};
tm_pipeline() {
  tm_code=$?; tm_parts=$1;
  tm_notes=$(PATH=$tm_path; mktemp -d "$tm_tmp/.tm-pipe.XXXXXX") || exit 125;
  trap tm_pipeline_ends EXIT; return "$tm_code";
};
tm_part() { tm_code=$?; tm_number=$1; trap tm_part_ends EXIT; return "$tm_code"; };
tm_part_ends() {
  tm_code=$?; trap - EXIT; set +eC; PATH=$tm_path; IFS=' ';
  echo $tm_code >"$tm_notes/$tm_number";
  exec >/dev/null 2>&1;
  tm_writer=$tm_notes/$((tm_number - 1));
  if [ "$tm_number" != 1 ] && [ ! -e "$tm_writer" ]; then
    exec 9<&0;
    dd bs=512 count=8192 <&9 >"$tm_writer.unread" & tm_drain=$!;
    { exec </dev/null 9<&-; sleep 1; kill $tm_drain; } & tm_timer=$!;
    wait $tm_drain; kill $tm_timer;
    [ ! -e "$tm_writer" ] || rm -f "$tm_writer.unread";
  fi;
  exit 0;
};
tm_pipeline_ends() {
  trap - EXIT; set +e; PATH=$tm_path; IFS=' '; tm_result=0; tm_number=0;
  while [ $tm_number != "$tm_parts" ]; do
    tm_number=$((tm_number + 1)); tm_note=$tm_notes/$tm_number;
    read -r tm_code <"$tm_note" || tm_code=125;
    if [ -s "$tm_note.unread" ] || { [ -e "$tm_note.unread" ] && [ $tm_code = 141 ]; }; then continue; fi;
    [ $tm_code = 0 ] || tm_result=$tm_code;
  done;
  rm -rf "$tm_notes"; exit $tm_result;
};
"""
_OWN_RULES = re.compile(r"\bPIPESTATUS\b|\b(?:set|shopt)\b[^\n;&|]*\b(?:pipefail|lastpipe)\b")
_SEARCH = re.compile(r"(?:[ef]?grep|rg)\s")


def made_strict(text: str) -> str:
    """Rewrite a script's pipelines, keeping its lines. One that has its own rules for them is left alone."""
    try:
        found = [] if _OWN_RULES.search(text) else pipelines_in(text)
    except (ShellSyntaxError, RecursionError):
        return text
    insertions: list[tuple[int, str]] = []
    for pipeline in found:
        if _is_a_result(pipeline, text):
            # `&& :` keeps `set -e` from acting on the `$?` that the functions hand on.
            insertions.append((pipeline.parts[0][0], f" ( tm_pipeline {len(pipeline.parts)} && :;"))
            for number, (start, end) in enumerate(pipeline.parts, 1):
                insertions += [(start, f" ( tm_part {number} && :; ( "), (end, " ) )")]
            insertions.append((pipeline.parts[-1][1], " ) "))
    if not insertions:
        return text
    pieces, done = [" ".join(_FUNCTIONS.split()), " "], 0
    for position, words in sorted(insertions, key=lambda insertion: insertion[0]):
        pieces += [text[done:position], words]
        done = position
    return "".join([*pieces, text[done:]])


def _is_a_result(pipeline: Pipeline, text: str) -> bool:
    """Say whether a pipeline's failure is bad news.

    In `! lint | grep error` and `if lint | grep -q error` it is good news, and must stay grep's alone.
    In the background, `$!` must stay the last program.
    """
    asks = pipeline.is_condition and _SEARCH.match(text, pipeline.parts[-1][0])
    return not (asks or pipeline.is_negated or pipeline.is_in_background)
