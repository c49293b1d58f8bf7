name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        command: [bash .ci/run, make floors, make interop]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: ${{ matrix.command }}

  # The whole suite needs POSIX signals and a browser. These run the quick tests and real processes.
  systems:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python tools/set_up.py tests
      - run: echo "$GITHUB_WORKSPACE/.venv/${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}" >> "$GITHUB_PATH"
      - run: python -m pytest @tests/quick.txt
      - run: crib train --steps 30000 --set eval_games=200 --out run
      - run: >
          crib tournament run expert "cmd:python examples/cmd_agent.py"
          --games 200 --workers 2 --record --out results > standings.txt
      - run: crib replay results/games.jsonl < /dev/null
