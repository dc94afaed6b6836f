name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.13
            3.12
            3.11
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Allow the user namespaces that bubblewrap and the tests use
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # The rest of the suite needs Linux namespaces, and its stand-in workers use GNU tools.
  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: pip install -c tests/constraints.txt tox-uv ".[demo]"
      - run: dispatch demo
      # The scratch homes stay out of the user's temporary folder, which the sandbox leaves writable.
      - run: tox -e macos -- --basetemp "$RUNNER_TEMP/tests"
