"""Okabe and Ito's colours, which readers with any common colour blindness can tell apart."""

BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"
SKY_BLUE = "#56B4E9"
YELLOW = "#F0E442"
BLACK = "#000000"
GREY = "#999999"

# Indigo, wine, olive and brown: darker than the others, so that lightness also tells them apart.
_DARK = ("#332288", "#882255", "#4D6600", "#3B2410")

# Grey stands in for the palette's black, which is kept for text and outlines.
CATEGORIES = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY_BLUE, YELLOW, GREY, *_DARK)


def category_colour(index: int) -> str:
    """Return the colour of a cluster, label or series. Past twelve they repeat, so name them too."""
    return CATEGORIES[index % len(CATEGORIES)]
