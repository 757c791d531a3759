"""Layered settings: defaults, then a JSON file, then the environment."""
