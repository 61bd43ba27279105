"""The page: a local server over a workbench, and its static files."""
