from gibcore.ui import shell

shell.begin("Rank", "Paste a list of nodes, and see which others belong with them.")
