"""The one reader of users' tables: CSV, TSV, gzip, Parquet, RecBole's files and DataFrames."""
