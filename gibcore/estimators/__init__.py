"""Models that are fitted in memory, with no workspace. A run is one of them, stored.

`base` fits any method, `inputs` reads the user's objects, and `mlgib` and `sgib` add what each model gives.
"""
