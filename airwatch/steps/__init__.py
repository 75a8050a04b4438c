"""The steps of a run. Each reads the store, calls the analytics and stores what they return."""
