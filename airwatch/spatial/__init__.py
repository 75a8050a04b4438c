"""Where the trouble is: neighbours, local hotspots and maps."""
