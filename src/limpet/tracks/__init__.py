"""The result table, and what is made of it: files, plots and overlays."""
