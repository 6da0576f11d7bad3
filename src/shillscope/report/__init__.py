"""From tables to one HTML page. Nothing is computed here."""
