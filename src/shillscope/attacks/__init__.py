"""One profile builder, and each attack as a short recipe on it."""
