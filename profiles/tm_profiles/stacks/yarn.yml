facts:
  yarn:
    - {files: [yarn.lock, .yarnrc.yml]}
    - {files: [package.json], key: [packageManager], matches: ^yarn@}
  yarn-lock: [{files: [yarn.lock]}]
  yarn-berry:
    - {files: [.yarnrc.yml]}
    - {files: [yarn.lock], matches: "^__metadata:"}
    - {files: [package.json], key: [packageManager], matches: '^yarn@(?!1\.)'}
recipes:
  - stack: yarn
    rank: 12
    when: [package-json, yarn]
    replaces: [npm]
    setup:
      - {run: yarn install}
      - {when: [yarn-berry, yarn-lock], run: --immutable}
      # With CI set, berry refuses to write a first lock file.
      - {when: [yarn-berry, not yarn-lock], run: --no-immutable}
      - {when: [not yarn-berry, yarn-lock], run: --frozen-lockfile}
    checks:
      - {when: [test-script, build-script, tests-use-build, not test-builds], run: yarn run build && yarn test}
      - {when: [test-script], run: yarn test}
      - {when: [yarn-berry, npm-workspaces, workspace-tests], run: yarn workspaces foreach --all run test}
      - {when: [npm-workspaces, workspace-tests], run: npm test --workspaces --if-present}
      - {when: [build-script], run: yarn run build, buildsOnly: true}
      - {when: [tsconfig, typescript], run: yarn run tsc --noEmit, buildsOnly: true}
      - {when: [node-tests], run: yarn node --test}
dependencies: {yarn.lock: yarn install}
locks: [yarn.lock]
programs: [yarn]
caches:
  - {path: .cache/yarn, discard: ["*/.tmp"]}
  # Plug'n'Play loads packages straight from these archives.
  - {path: .yarn/berry/cache, command: true}
variables:
  passed: ["YARN_(REGISTRY|NPM_.*|HTTPS?_PROXY|HTTP_TIMEOUT|ENABLE_STRICT_SSL|UNSAFE_HTTP_WHITELIST)"]
  paths: [YARN_HTTPS_CA_FILE_PATH, YARN_CA_FILE_PATH]
settings:
  - {path: .yarnrc, format: lines, drop: ".*-folder|prefix|yarn-path|yarn-offline-mirror"}
  - {path: .yarnrc.yml, format: yaml, drop: ".*Folder|yarnPath|plugins|nmMode"}
