"""Who may use the app, and what its process loads in the background."""
