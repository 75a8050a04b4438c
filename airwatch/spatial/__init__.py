"""Where the trouble is: neighbours, regional episodes and local hotspots."""
