"""From a plan to trials to tables."""
