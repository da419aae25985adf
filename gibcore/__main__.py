"""`python -m gibcore` is the `gibcore` command."""

from gibcore.cli import main

main()
