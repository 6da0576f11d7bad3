"""From a file to ratings: a `Table` for each format, then what its columns and values mean."""
