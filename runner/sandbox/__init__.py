"""Commands, in bubblewrap."""
