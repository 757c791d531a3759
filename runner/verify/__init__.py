"""Detect, run, read and cache checks."""
