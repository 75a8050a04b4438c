"""Whether readings can be trusted: validation, faults, silence and drift."""
