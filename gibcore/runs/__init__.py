"""Runs: fitted models that are kept in the workspace.

`store` reads and writes a run's folder, and `queue` decides which run starts when. Neither trains anything.
`control` starts and stops runs, `execute` trains one, and `results` holds the `Run` that users get.
"""
