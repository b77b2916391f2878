"""The command line, and what joins several stages."""
