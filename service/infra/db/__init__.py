"""The database, which is the truth: its tables, connections and migrations."""
