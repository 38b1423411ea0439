"""One viewer for the app, notebooks and exported pages, and figures."""
