from gibcore.ui.common import shell
from gibcore.ui.rank import list_form, rank_view

beside = shell.begin("Rank", "Paste a list of nodes, and see which others belong with them.")
state = list_form.State.read()
dataset, current = list_form.pick(beside, state)
if current and list_form.is_deleted(dataset):
    rank_view.without_dataset(current)
elif current is None or state.edit:
    list_form.form(dataset, current)
else:
    rank_view.show(dataset, current, state.node)
