"""The networks, the search over them, and their files."""
