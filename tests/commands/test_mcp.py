"""`eskit mcp` has no invocation: tests/test_mcp_server.py runs it with a client."""
