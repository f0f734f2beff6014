name: Time Machine
description: Pull the save points that were pushed with tm, and check them in a sandbox.
inputs:
  approve-hash:
    description: The hash that `tm status` shows. Keep it in a repository variable, out of the branch's reach.
    required: true
  run:
    description: "`verify` or `find-good`."
    default: verify
  refs:
    description: For verify, the REFs to check, or `--all`.
    default: latest
  shard:
    description: For verify, `I/N` to check one part of N.
    default: ""
  junit:
    description: Where to write a JUnit report.
    default: ""
  working-directory:
    description: The project's folder.
    default: .
runs:
  using: composite
  steps:
    - name: Install bubblewrap
      if: runner.os == 'Linux'
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq bubblewrap
        if [ "$(cat /proc/sys/kernel/apparmor_restrict_unprivileged_userns 2>/dev/null)" = 1 ]; then
          echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo apparmor_parser -r
        fi
    - name: Install tm
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/tm"
        "$RUNNER_TEMP/tm/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" "${GITHUB_ACTION_PATH}[docker]"
    - name: Pull and check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        TM_APPROVE_HASH: ${{ inputs.approve-hash }}
        RUN: ${{ inputs.run }}
        REFS: ${{ inputs.refs }}
        SHARD: ${{ inputs.shard }}
        JUNIT: ${{ inputs.junit }}
      run: |
        tm="$RUNNER_TEMP/tm/bin/tm"
        "$tm" pull
        case "$RUN" in
          verify)
            read -d '' -ra refs <<<"${REFS:?refs is empty}" || true
            "$tm" verify "${refs[@]}" ${SHARD:+--shard "$SHARD"} ${JUNIT:+--junit "$JUNIT"} ;;
          find-good)
            "$tm" find-good --from latest ${JUNIT:+--junit "$JUNIT"} ;;
          *)
            echo "run must be verify or find-good" >&2
            exit 64 ;;
        esac
