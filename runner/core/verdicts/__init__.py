"""The rules by which checks and a diff earn a verdict."""
