"""How the air is now in each reporting area, and what its public is told."""
