"""Profile attributes, one file for each detector, and the step that flags."""
