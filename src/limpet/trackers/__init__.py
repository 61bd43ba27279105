"""One short recipe per tracking method."""
