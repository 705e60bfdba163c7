"""`ht mcp`; the way in is `server.serve`. It needs the mcp extra."""
