markers: [requirements.txt]
facts:
  python: [{files: [pyproject.toml, setup.cfg, "requirements*.txt", requirements/*.txt, "*.py", tests/test_*.py]}]
  python-manifest: [{files: [pyproject.toml, setup.py, setup.cfg, requirements.txt]}]
  python-metadata: [{files: [pyproject.toml, setup.py, setup.cfg]}]
  python-package:
    - {files: [setup.py], matches: 'setup\('}
    - {files: [pyproject.toml], key: [build-system]}
  # Without a build system, setuptools refuses a flat folder of several modules, but finds a src folder.
  python-project: [{files: [pyproject.toml], key: [project]}]
  python-src: [{files: ["src/**/*.py"]}]
  project-dependencies: [{files: [pyproject.toml], key: [project, dependencies]}]
  requirements: [{files: [requirements.txt, requirements/base.txt, requirements/common.txt]}]
  test-requirements:
    - files: ["requirements[-_]test*.txt", "test*[-_]requirements.txt", requirements/test*.txt, "test*/requirements.txt"]
  dev-requirements: [{files: ["requirements[-_]dev*.txt", "dev[-_]requirements.txt", requirements/dev*.txt]}]
recipes:
  - stack: pip
    rank: 50
    when: [python]
    # Where tm sets $TM_UV, uv does the work of the command after it. Elsewhere it is empty.
    setup:
      - {run: $TM_UV python3 -m venv .venv}
      # Separate installs, as a file with hashes cannot share one with an editable project.
      - {when: [requirements], run: "&& $TM_UV .venv/bin/pip install -r {requirements}"}
      - {when: [dev-requirements, needs-dev], run: "&& $TM_UV .venv/bin/pip install -r {dev-requirements}"}
      - {when: [test-requirements], run: "&& $TM_UV .venv/bin/pip install -r {test-requirements}"}
      # Held to what is installed, since pytest could otherwise replace a pinned package.
      - when: [from-files]
        run: "&& $TM_UV .venv/bin/pip freeze --exclude-editable | $TM_UV .venv/bin/pip install -c /dev/stdin {pytest}"
      - {when: [groups], run: "&& $TM_UV .venv/bin/pip install 'pip>=25.1'"}
      - {when: [not python-metadata, not from-files], run: &pytest "&& $TM_UV .venv/bin/pip install {pytest}"}
      # The rules after this one add to its command.
      - {when: [python-metadata], run: *pytest}
      - {when: [test-group], run: "--group {test-group}"}
      - {when: [dev-group, needs-dev], run: --group dev}
      - {when: [python-package, not extras], run: -e .}
      - {when: [python-package, extras], run: "-e '.[{extras}]'"}
      - {when: [not python-package, python-project, python-src, not extras], run: -e .}
      - {when: [not python-package, python-project, python-src, extras], run: "-e '.[{extras}]'"}
      - {when: [not python-package, not python-src, project-dependencies, not requirements, not extras], run: -e .}
      - {when: [not python-package, not python-src, not requirements, extras], run: "-e '.[{extras}]'"}
    # Activating lets tests call the project's own console scripts.
    checks:
      - {when: [django, django-tests, not pytest-django], run: . .venv/bin/activate && python manage.py test}
      - {when: [python-tests], run: . .venv/bin/activate && python -m pytest}
      - {when: [python-test-module], run: ". .venv/bin/activate && python -m pytest {python-test-module}"}
      - {when: [django], run: .venv/bin/python manage.py check, buildsOnly: true}
      - {when: [python-manifest], run: &compile ".venv/bin/python -m compileall -q -x '/\\.venv/' .", buildsOnly: true}
      - {when: [not makefile], run: *compile, buildsOnly: true}
dependencies:
  requirements.txt: pip install -r requirements.txt
  "requirements?*.txt": null
  "*?requirements.txt": null
  "**/requirements/*.txt": null
  "constraints*.txt": null
programs: [pip]
caches:
  - {path: .cache/pip}
  - {path: .cache/python-bytecode}
variables:
  passed:
    - "PIP_((EXTRA_)?INDEX_URL|NO_INDEX|TRUSTED_HOST|PROXY|(DEFAULT_)?TIMEOUT|RETRIES|PRE|(PREFER|ONLY|NO)_BINARY)"
  paths: [PIP_CERT, PIP_FIND_LINKS, PIP_CONSTRAINT]
  set:
    PIP_CACHE_DIR: "{home}/.cache/pip"
    PIP_DISABLE_PIP_VERSION_CHECK: "1"
settings:
  - path: .config/pip/pip.conf
    format: lines
    variable: PIP_CONFIG_FILE
    sources: ["{config}/pip/pip.conf", "{home}/Library/Application Support/pip/pip.conf"]
    system: [/etc/pip.conf, /etc/xdg/pip/pip.conf, /Library/Application Support/pip/pip.conf]
    installed: [pip.conf]
    drop: &elsewhere cache[-_]dir|target|prefix|root|user|src|python|log|break[-_]system[-_]packages
  - {path: .pip/pip.conf, format: lines, drop: *elsewhere}
