"""Agents at work: an MCP client on Trac, and a real language model on the demo shop."""
