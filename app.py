"""GIB Studio. Start it with `streamlit run app.py`."""

import streamlit as st

from gibcore.runs.queue import standby
from gibcore.ui.common import shell
from gibcore.ui.server import access, preload

# Streamlit imports this file once to find the server, and then runs it as a script for every page view.
if __name__ == "__main__":
    try:
        shell.draw()
    finally:
        standby.keep()  # afterwards, so that the first page has the machine to itself
        if standby.allowed():
            preload.start()
else:
    standby.allow()
    app = st.App(__file__, middleware=access.MIDDLEWARE, lifespan=access.announce)
