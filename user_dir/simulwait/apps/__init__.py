"""The programs: the command line and the server."""
