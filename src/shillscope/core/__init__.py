"""What every layer shares: errors, settings, seeds, threads and safe output."""
