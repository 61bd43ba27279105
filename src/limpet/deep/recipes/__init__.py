"""One short recipe for each deep method."""
