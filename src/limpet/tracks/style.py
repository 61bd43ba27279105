"""Each target has the same colour in every picture."""

COLOURS = ("#00b8f0", "#ff9500", "#2fcc5a", "#f545b5", "#e6c700", "#a078ff", "#ff5545", "#10cdb4")


def colour_of(target: int) -> str:
    return COLOURS[target % len(COLOURS)]
