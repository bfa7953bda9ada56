"""Bytes to cells and back: delimited text, workbooks, Parquet, SPSS, Stata, SAS, and atomic writes."""
