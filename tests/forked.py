"""What `helpers.cli` runs in its new process. It imports nothing of gibcore's before the command does."""

import os
import runpy
import sys


def command_line(arguments, environment, folder, outputs):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv[1:] = arguments
    runpy.run_module("gibcore", run_name="__main__")
