"""An eval's scores and their intervals."""
