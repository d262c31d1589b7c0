name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          # The live tests that the official image can take. It has ILM, SLM and data streams.
          - { name: Elasticsearch 7.17, version: "7.17.29", python: "3.11", args: --engine 7 }
          - { name: Elasticsearch 8, version: "8.19.21", python: "3.11", args: --engine 8 }
          - { name: Elasticsearch 9, version: "9.5.2", python: "3.11", args: --engine 9 }
          - { name: The whole suite, version: "8.19.21", python: "3.13", args: "" }
    env:
      ES_VERSION: ${{ matrix.version }}
      ARGS: ${{ matrix.args }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - name: Install the SSH, TLS and Prometheus servers that the tests start
        run: |
          sudo systemctl mask prometheus
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends openssh-server openssh-client nginx-light prometheus
      - run: make test
