"""The huey consumer: claims, recovery and what runs next."""
