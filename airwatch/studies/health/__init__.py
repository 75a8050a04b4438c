"""Health studies: from a user's table to a report. No record is stored, logged or quoted."""

CAUTION = "These are associations. They do not show that one thing causes another."
