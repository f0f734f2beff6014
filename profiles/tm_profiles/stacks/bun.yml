# No cache is kept: bun hard-links packages out of its cache, and no setting or variable turns that off.
facts:
  bun:
    - {files: [bun.lock, bun.lockb, bunfig.toml]}
    - {files: [package.json], key: [packageManager], matches: ^bun@}
  bun-lock: [{files: [bun.lock, bun.lockb]}]
  bun-tests: [{files: ["**/*[._]test.[jt]s", "**/*[._]test.[jt]sx", "**/*[._]spec.[jt]s", "**/*[._]spec.[jt]sx"]}]
recipes:
  - stack: bun
    rank: 11
    when: [package-json, bun]
    replaces: [npm, yarn]
    setup:
      - {run: bun install}
      - {when: [bun-lock], run: --frozen-lockfile}
    checks:
      - {when: [test-script, build-script, tests-use-build, not test-builds], run: bun run build && bun run test}
      - {when: [test-script], run: bun run test}
      - {when: [bun-tests], run: bun test}
      - {when: [build-script], run: bun run build, buildsOnly: true}
      - {when: [tsconfig, typescript], run: bun run tsc --noEmit, buildsOnly: true}
dependencies: {bun.lock: bun install, bun.lockb: bun install}
locks: [bun.lock]
programs: [bun]
variables:
  passed: ["BUN_CONFIG_(REGISTRY|TOKEN)"]
  set:
    BUN_INSTALL_CACHE_DIR: "{home}/.cache/bun"
settings:
  - path: .config/.bunfig.toml
    format: toml
    sources: ["{config}/.bunfig.toml", "{home}/.bunfig.toml"]
    drop: cache|globalDir|globalBinDir
tests:
  failures:
    - '^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$'
