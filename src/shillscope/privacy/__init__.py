"""Randomized response: mask, estimate through the mask, measure what leaks."""
