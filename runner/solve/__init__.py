"""One task: baseline, attempts, the ladder and the verdict."""
