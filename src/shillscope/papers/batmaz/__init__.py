"""Batmaz (2015), Shilling attack design and detection on masked binary data."""
