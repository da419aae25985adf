"""GIB Studio. Start it with `streamlit run app.py`."""

import streamlit as st

from gibcore.ui import shell

st.set_page_config(page_icon=shell.ASSETS / "icon.svg", layout="wide")
st.logo(shell.ASSETS / "logo.svg", size="large")
# A table's own CSV button would let a node's name run as a formula; the app's downloads don't.
st.html('<style>.stDataFrame button[aria-label="Download as CSV"] {display: none}</style>')
page = shell.navigation()
st.set_page_config(page_title=f"{page.title} · GIB Studio")
with shell.faults_shown():
    page.run()
