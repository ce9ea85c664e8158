"""What a command would send, for a dry run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bill:
    texts: int
    calls: int
    tokens: int

    def __str__(self) -> str:
        texts = "1 text" if self.texts == 1 else f"{self.texts:,} texts"
        calls = "1 call" if self.calls == 1 else f"{self.calls:,} calls"
        return f"{texts} in {calls}, about {self.tokens:,} tokens"


def rough_tokens(text: str) -> int:
    """An estimate of a text's tokens: four ASCII characters, or one other, make about one."""
    plain = len(text.encode("ascii", "ignore"))
    return -(-plain // 4) + len(text) - plain
