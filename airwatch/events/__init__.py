"""What happened to the air or to an instrument, and what people decided about it."""
