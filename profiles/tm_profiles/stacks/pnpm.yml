markers: [pnpm-workspace.yaml]
facts:
  pnpm:
    - {files: [pnpm-lock.yaml, pnpm-workspace.yaml]}
    - {files: [package.json], key: [packageManager], matches: ^pnpm@}
  pnpm-lock: [{files: [pnpm-lock.yaml]}]
  pnpm-workspace: [{files: [pnpm-workspace.yaml]}]
recipes:
  - stack: pnpm
    rank: 10
    when: [pnpm]
    replaces: [npm]
    setup:
      - {run: pnpm install}
      - {when: [pnpm-lock], run: --frozen-lockfile}
    checks:
      - {when: [test-script, build-script, tests-use-build, not test-builds], run: pnpm run build && pnpm test}
      - {when: [test-script], run: pnpm test}
      - {when: [pnpm-workspace, workspace-tests], run: pnpm --recursive test}
      - {when: [build-script], run: pnpm run build, buildsOnly: true}
      - {when: [tsconfig, typescript], run: pnpm exec tsc --noEmit, buildsOnly: true}
      - {when: [node-tests], run: node --test}
dependencies: {pnpm-lock.yaml: pnpm install, pnpm-workspace.yaml: null}
locks: [pnpm-lock.yaml]
programs: [pnpm]
caches:
  - {path: .cache/pnpm, discard: [dlx, "store/*/links", "store/*/projects"]}
variables:
  passed: ["PNPM_CONFIG_((@.*:)?REGISTRY|//.*|(HTTPS?_|NO_?)?PROXY|STRICT_SSL|FETCH_.*)"]
  set:
    PNPM_HOME: "{home}/.pnpm"
    pnpm_config_store_dir: "{home}/.cache/pnpm/store"
    pnpm_config_package_import_method: clone-or-copy
settings:
  # Before version 11 pnpm reads only npm_config_* variables, and npm warns about each one it does not know.
  - path: .config/pnpm/rc
    format: lines
    sources: ["{config}/pnpm/rc", "{home}/Library/Preferences/pnpm/rc"]
    drop: .*-dir|package-import-method
    append: |
      store-dir=~/.cache/pnpm/store
      package-import-method=clone-or-copy
  - path: .config/pnpm/config.yaml
    format: yaml
    sources: ["{config}/pnpm/config.yaml", "{home}/Library/Preferences/pnpm/config.yaml"]
    drop: .*Dir|packageImportMethod
  - path: .config/pnpm/auth.ini
    format: lines
    sources: ["{config}/pnpm/auth.ini", "{home}/Library/Preferences/pnpm/auth.ini"]
