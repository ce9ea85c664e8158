"""Numbers as people write them."""

import math

from evalstore.formats.writing.rendering import amount

_MOST_DECIMALS = 4


def decimal(value: float, decimals: int = 2) -> str:
    return f"{value + 0.0:,.{decimals}f}".replace("-", "−")


def percent(value: float, decimals: int = 0) -> str:
    """Nearly all is never rounded to all, nor nearly none to none."""
    least = 10.0 ** -(decimals + 2)
    return f"{min(max(value, least), 1 - least) if 0 < value < 1 else value:.{decimals}%}"


def both(a: float, b: float, *, is_share: bool) -> tuple[str, str]:
    """Two values, with the digits that tell them apart."""
    for decimals in range(2, _MOST_DECIMALS + 1):
        if is_share:
            texts = percent(a, decimals - 2), percent(b, decimals - 2)
        else:
            texts = decimal(a, decimals), decimal(b, decimals)
        if a == b or texts[0] != texts[1]:
            break
    return texts


def rounded_up(value: float) -> float:
    """To two digits. A risk is never understated, and so a margin of that size is enough."""
    if not 0 < value < math.inf:
        return max(value, 0.0)
    decimals = 1 - math.floor(math.log10(value))
    return float(round(math.floor(value * 10**decimals + 1) / 10**decimals, decimals))


def in_two_digits(value: float) -> str:
    """A size of any order, such as a cost of 0.000021 dollars, and never with an exponent."""
    decimals = 1 - math.floor(math.log10(abs(value))) if value else 0
    return decimal(value, max(decimals, 0))


def cost(value: float, unit: str) -> str:
    """Such as $0.00002 or 1,024 bytes."""
    return f"${amount(value)}" if unit == "usd" else f"{amount(value)} {unit}"
