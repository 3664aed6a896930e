"""The command line: a file for each command. Each imports its workflow only when it runs."""
