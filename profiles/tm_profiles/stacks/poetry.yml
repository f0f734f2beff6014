facts:
  poetry:
    - {files: [poetry.lock]}
    - {files: [pyproject.toml], key: [tool, poetry]}
  poetry-test-group:
    - {files: [pyproject.toml], key: [tool, poetry, group], pick: [test, tests, testing]}
  poetry-dev-group: [{files: [pyproject.toml], key: [tool, poetry, group], pick: [dev]}]
recipes:
  - stack: Poetry
    rank: 21
    when: [poetry, pyproject]
    replaces: [pip]
    setup:
      - {run: POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction}
      - {when: [test-extra], run: "--extras {test-extra}"}
      - {when: [dev-extra, needs-dev], run: --extras dev}
      - {when: [poetry-test-group], run: "--with {poetry-test-group}"}
      - {when: [poetry-dev-group, needs-dev], run: --with dev}
      - {when: [poetry-dev-group, not needs-dev], run: --without dev}
      - {run: "&& .venv/bin/python -m pip freeze --exclude-editable | .venv/bin/python -m pip install -c /dev/stdin {pytest}"}
    checks:
      - {when: [django, django-tests, not pytest-django], run: poetry run python manage.py test}
      - {when: [python-tests], run: poetry run python -m pytest}
      - {when: [python-test-module], run: "poetry run python -m pytest {python-test-module}"}
      - {when: [django], run: poetry run python manage.py check, buildsOnly: true}
      - {run: "poetry run python -m compileall -q -x '/\\.venv/' .", buildsOnly: true}
dependencies: {poetry.lock: poetry install}
locks: [poetry.lock]
programs: [poetry]
toolchains:
  - variable: POETRY_HOME
    roots: ["{data}/pypoetry", "{home}/Library/Application Support/pypoetry"]
    show: [venv, bin]
    exported: false
caches:
  - {path: .cache/pypoetry/artifacts}
  - {path: .cache/pypoetry/cache}
ownEnvironment:
  - 'poetry (?:run|install|sync)\b'
variables:
  passed: ["POETRY_(REPOSITORIES_.*|HTTP_BASIC_.*|REQUESTS_.*|INSTALLER_.*)"]
  set:
    POETRY_CACHE_DIR: "{home}/.cache/pypoetry"
    POETRY_CONFIG_DIR: "{home}/.config/pypoetry"
    # Otherwise Poetry may install into whichever Python runs it.
    POETRY_VIRTUALENVS_CREATE: "true"
    POETRY_KEYRING_ENABLED: "false"
settings:
  - path: .config/pypoetry/config.toml
    format: toml
    sources: ["{config}/pypoetry/config.toml", "{home}/Library/Application Support/pypoetry/config.toml"]
    drop: .*-dir|virtualenvs
  - path: .config/pypoetry/auth.toml
    format: toml
    sources: ["{config}/pypoetry/auth.toml", "{home}/Library/Application Support/pypoetry/auth.toml"]
    drop: pypi-token
    secret: true
