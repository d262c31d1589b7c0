name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: Elasticsearch ${{ matrix.elasticsearch }}, Python ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { elasticsearch: "7.17.29", python: "3.11" }
          - { elasticsearch: "8.19.20", python: "3.11" }
          - { elasticsearch: "9.5.2", python: "3.11" }
          - { elasticsearch: "9.5.2", python: "3.13" }
    env:
      ES_VERSION: ${{ matrix.elasticsearch }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - name: Install the SSH and TLS servers that the tests start
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends openssh-server openssh-client nginx-light
      - run: make test
