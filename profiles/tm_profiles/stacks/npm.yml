facts:
  npm-lock: [{files: [package-lock.json, npm-shrinkwrap.json]}]
  npm-workspaces: [{files: [package.json], key: [workspaces]}]
  workspace-tests:
    - {files: ["*/package.json", "*/*/package.json"], key: [scripts, test], matches: '\A(?!.*no test specified)\s*\S'}
recipes:
  - stack: npm
    rank: 19
    when: [package-json]
    setup:
      - {when: [npm-lock], run: npm ci}
      - {when: [not npm-lock], run: npm install}
    checks:
      - {when: [test-script, build-script, tests-use-build, not test-builds], run: npm run build && npm test}
      - {when: [test-script], run: npm test}
      - {when: [npm-workspaces, workspace-tests], run: npm test --workspaces --if-present}
      - {when: [build-script], run: npm run build, buildsOnly: true}
      - {when: [tsconfig, typescript], run: npx --no-install tsc --noEmit, buildsOnly: true}
      - {when: [node-tests], run: node --test}
dependencies: {package-lock.json: npm ci, npm-shrinkwrap.json: npm ci}
locks: [package-lock.json, npm-shrinkwrap.json]
programs: [npm]
caches:
  - {path: .npm/_cacache}
variables:
  passed:
    - "NPM_CONFIG_((@.*:)?REGISTRY|//.*|_AUTH.*|(HTTPS[-_]|NO)?PROXY|STRICT[-_]SSL|FETCH[-_].*)"
    - "NPM_CONFIG_(LEGACY[-_]PEER[-_]DEPS|IGNORE[-_]SCRIPTS|MIN[-_]RELEASE[-_]AGE)"
  paths: [NPM_CONFIG_CAFILE, npm_config_cafile]
  set:
    npm_config_cache: "{home}/.npm"
    npm_config_audit: "false"
    npm_config_fund: "false"
    npm_config_update_notifier: "false"
settings:
  - path: .npmrc
    format: lines
    variable: NPM_CONFIG_USERCONFIG
    system: [/etc/npmrc, /usr/etc/npmrc, /usr/local/etc/npmrc, /opt/homebrew/etc/npmrc]
    installed: [etc/npmrc, versions/node/*/etc/npmrc]
    drop: prefix|cache|tmp|global|location|.*-dir|package-import-method
