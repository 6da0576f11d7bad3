"""The two papers as plans on the public API, with their published figures."""
