"""Tables that stay in their Parquet files, and are read a piece at a time."""
