"""Queue coding chores for a local model; review verified diffs in the morning."""
