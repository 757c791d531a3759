import re
import unicodedata


def slugify(title):
    """Lower-case ASCII words joined by single hyphens. Accents are dropped, not their letters."""
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")


def reading_minutes(body, words_per_minute=200):
    """Rounded up, and never less than one."""
    words = len(body.split())
    return max(1, -(-words // words_per_minute))
