"""The database: its lock, its format and all SQL."""
