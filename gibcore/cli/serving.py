"""The command that starts the app."""

import os
import sys

import typer

from gibcore import storage


def serve(context: typer.Context) -> None:
    """Start the app. Further options, such as --server.port 8600, go to Streamlit."""
    script = str(storage.APP / "app.py")
    os.execv(sys.executable, [sys.executable, "-m", "streamlit", "run", script, *context.args])
