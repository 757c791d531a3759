"""Rules and records, with no I/O."""
