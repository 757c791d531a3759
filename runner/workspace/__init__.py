"""Snapshots, private copies and checkpoints, in git."""
