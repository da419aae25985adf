"""The command that starts the app."""

import os
import subprocess
import sys

import typer

from gibcore import storage


def serve(context: typer.Context) -> None:
    """Start the app. Further options, such as --server.port 8600, go to Streamlit."""
    script = str(storage.APP / "app.py")
    command = [sys.executable, "-m", "streamlit", "run", script, *context.args]
    if sys.platform == "win32":  # its exec splits arguments at spaces, and hands the prompt back at once
        raise typer.Exit(subprocess.call(command))
    os.execv(sys.executable, command)
