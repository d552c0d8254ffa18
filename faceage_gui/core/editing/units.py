"""Display formatting of quantities with units."""

# Decimal count and suffix of each unit.
_UNIT_FORMATS = {"mm": (1, " mm"), "deg": (1, "°"), "%": (0, "%"), "ratio": (2, ""), "ml": (1, " ml")}


def format_quantity(value: float, unit: str, signed: bool = False) -> str:
    decimals, suffix = _UNIT_FORMATS[unit]
    sign = "+" if signed and round_for_display(value, unit) else ""
    return f"{value:{sign}z.{decimals}f}".replace("-", "−") + suffix


def round_for_display(value: float, unit: str) -> float:
    """Round `value` to the decimals that `format_quantity` shows for `unit`."""
    return round(value, _UNIT_FORMATS[unit][0])
