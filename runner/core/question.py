"""What a task asks its user before one exact action."""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    kind: str
    action: str  # the whole command, path or diff
    why: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.kind}\0{self.action}".encode(errors="surrogatepass")).hexdigest()
