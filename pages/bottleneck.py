from gibcore.ui.bottleneck import selection_view, sweep_view
from gibcore.ui.common import pickers, shell

run = pickers.run(shell.begin("Bottleneck", "What compression and selection do, on this graph."))
with shell.faults_shown():
    sweep_view.show(run)
if run.has("probability"):
    selection_view.show(run)
