"""Where readings come from: files, services and the simulated network."""
