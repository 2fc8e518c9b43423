"""Text tables: CSV, TSV, and numbers between spaces."""
