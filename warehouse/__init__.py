"""Parquet files that hold the record, and the DuckDB views over them."""
