name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      matrix:
        os: [ubuntu-24.04, macos-15]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make test

  all-checks:
    runs-on: ubuntu-24.04
    container: python:3.13.16-trixie
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run

  stack:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - run: docker compose up --build --wait
      - name: Call the MCP server through the proxy
        run: |
          token=$(docker compose exec -T auth auth-server tokens issue admin)
          curl --fail-with-body --silent --show-error http://127.0.0.1:8000/mcp \
            --header "Authorization: Bearer $token" --header 'MCP-Protocol-Version: 2025-11-25' \
            --json '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}' | grep '"tools"'
      - if: failure()
        run: docker compose logs
