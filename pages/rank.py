import streamlit as st

from gibcore.ui import list_form, rank_view, shell

beside = shell.begin("Rank", "Paste a list of nodes, and see which others belong with them.")
dataset, current = list_form.pick(beside)
if current is None or "edit" in st.query_params:
    list_form.form(dataset, current)
else:
    rank_view.show(dataset, current)
