"""Great Expectations suites, as JSON. A workspace adds its own in a folder of this name."""
