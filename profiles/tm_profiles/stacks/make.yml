markers: [Makefile, GNUmakefile, makefile]
facts:
  makefile: [{files: &makefiles [GNUmakefile, makefile, Makefile]}]
  make-test:
    - {files: *makefiles, matches: '^(tests?)[ \t]*:(?!:?=)'}
    - {files: *makefiles, matches: '^(check)[ \t]*:(?!:?=)'}
recipes:
  - stack: Make
    rank: 90
    when: [makefile]
    checks:
      - {when: [make-test], run: "make {make-test}"}
      - {run: make, buildsOnly: true}
programs: [make]
tests:
  scripts:
    - '^(?:tests?|check)[\w-]*[ \t]*:(?!=)'
    - '^\t.*\b(?:pytest|unittest|ctest|jest|vitest|(?:cargo|go|npm|pnpm|yarn|bun|mvn) test)\b'
  failures:
    # gcc, clang and javac
    - '^([^\s:]+):\d+(?::\d+)?: (?:fatal )?error: (.+)'
