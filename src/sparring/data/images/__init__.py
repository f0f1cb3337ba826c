"""Images from files, Parquet tables and arrays."""
