"""The named agents, search, and other libraries' networks and programs as players."""
