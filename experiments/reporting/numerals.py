"""Numbers as people read them."""


def numeral(value: float, digits: int = 4, thousands: str = "") -> str:
    """With all the digits before the point, so 1,024 is not 1.02e+03."""
    whole_digits = len(f"{abs(value):.0f}") if abs(value) < 1e12 else 0
    return f"{value + 0.0:{thousands}.{max(digits, whole_digits)}g}"
