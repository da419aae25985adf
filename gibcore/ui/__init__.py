"""The parts of the app: a folder for each screen, `common` for what they share, and `server`."""
