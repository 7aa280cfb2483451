"""Reading and writing users' tables: CSV, TSV, gzip, Parquet, RecBole's files and DataFrames."""
