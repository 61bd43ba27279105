"""De-interlacing: a whole picture for each field, by any of several methods."""
