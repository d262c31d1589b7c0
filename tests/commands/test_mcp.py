"""`eskit mcp` has no invocation. tests/test_mcp_server.py runs the server with a client."""

import sys


def test_a_missing_extra_names_an_install_line(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)

    result = cli("mcp", "--host", "demo")

    assert (result.code, result.out) == (2, "") and "'.[mcp]'" in result.err and "eskit[" not in result.err
