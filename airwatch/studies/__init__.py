"""Studies: each turns a history or a table into a report of findings, charts and tables."""
