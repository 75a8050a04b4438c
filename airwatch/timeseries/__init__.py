"""Tables of readings over time, and their arithmetic."""
