facts:
  uv:
    - {files: [uv.lock]}
    - {files: [pyproject.toml], key: [tool, uv]}
  uv-workspace: [{files: [pyproject.toml], key: [tool, uv, workspace]}]
  uv-dev:
    - {files: [pyproject.toml], key: [dependency-groups, dev]}
    - {files: [pyproject.toml], key: [tool, uv, dev-dependencies]}
  pyproject: [{files: [pyproject.toml]}]
recipes:
  - stack: uv
    rank: 20
    when: [uv, pyproject]
    replaces: [Poetry, pip]
    setup:
      - {run: uv sync}
      - {when: [uv-workspace], run: --all-packages}
      - {when: [uv-dev, not needs-dev, not uv-workspace], run: --no-dev}
      - {when: [test-extra], run: "--extra {test-extra}"}
      - {when: [dev-extra, needs-dev], run: --extra dev}
      - {when: [dev-group, needs-dev], run: --group dev}
      - {when: [test-group], run: "--group {test-group}"}
      # Held to what is installed, since pytest could otherwise replace a locked package.
      - {run: "&& uv pip freeze --exclude-editable | uv pip install -c - {pytest}"}
    checks:
      - {when: [django, django-tests, not pytest-django], run: uv run --no-sync python manage.py test}
      - {when: [python-tests], run: uv run --no-sync python -m pytest}
      - {when: [python-test-module], run: "uv run --no-sync python -m pytest {python-test-module}"}
      - {when: [django], run: uv run --no-sync python manage.py check, buildsOnly: true}
      - {run: "uv run --no-sync python -m compileall -q -x '/\\.venv/' .", buildsOnly: true}
dependencies: {uv.lock: uv sync}
locks: [uv.lock]
programs: [uv]
toolchains:
  - variable: UV_PYTHON_INSTALL_DIR
    roots: ["{data}/uv/python"]
    watch: ["*-*"]
  - variable: UV_TOOL_DIR
    roots: ["{data}/uv/tools"]
    # `uvx` and `uv tool install` would write there.
    exported: false
caches:
  - path: .cache/uv
    discard: [environments-v*, builds-v*, interpreter-v*, sdists-v*/editable, sdists-v*/path]
ownEnvironment:
  - 'uv (?:run|sync|venv|pip)\b(?!.*--(?:active|no-project|system))'
private: [.local/share/uv/credentials]
variables:
  passed:
    - "UV_((DEFAULT_|EXTRA_)?INDEX.*|INSECURE_HOST|NATIVE_TLS|SYSTEM_CERTS|HTTP_.*|EXCLUDE_NEWER|PRERELEASE)"
    - "UV_PYTHON_(PREFERENCE|DOWNLOADS|INSTALL_MIRROR)"
  paths: [UV_FIND_LINKS, UV_CONSTRAINT]
  set:
    UV_CACHE_DIR: "{home}/.cache/uv"
    UV_LINK_MODE: copy
settings:
  - path: .config/uv/uv.toml
    format: toml
    variable: UV_CONFIG_FILE
    sources: ["{config}/uv/uv.toml"]
    system: [/etc/uv/uv.toml, /etc/xdg/uv/uv.toml]
    drop: cache-dir|link-mode|system|target|prefix|python|break-system-packages
