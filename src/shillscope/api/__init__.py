"""The audit, the scan and the mask study, with results that save and display themselves."""
