"""Reading a long table in Parquet parts a batch at a time, with the result of reading it whole."""
