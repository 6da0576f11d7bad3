"""One profile builder, and each attack as a short recipe on it."""

CLASSIC = ("random", "average", "bandwagon", "segment", "reverse-bandwagon", "love-hate")
"""The six attacks of the two papers."""
