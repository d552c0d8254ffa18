"""A spin box that reads the whole number that was typed."""

import re
from typing import override

from PySide6.QtGui import QValidator
from PySide6.QtWidgets import QDoubleSpinBox

_PARTIAL_NUMBER_PATTERN = re.compile(r"[+-]?\d*\.?\d*")


class NumberBox(QDoubleSpinBox):
    """Clamps to its range on commit, and accepts a decimal point or comma.

    `QDoubleSpinBox` drops the keystrokes that it rejects, so it reads 10 as 1 if its maximum is 4, and 2,5 as 25.
    """

    def __init__(self, decimals: int, suffix: str) -> None:
        super().__init__(decimals=decimals, suffix=suffix)
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)

    @override
    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        number = self._normalise_text(text)
        if not _PARTIAL_NUMBER_PATTERN.fullmatch(number):
            return QValidator.State.Invalid, text, position
        return QValidator.State.Acceptable if number.strip("+-.") else QValidator.State.Intermediate, text, position

    @override
    def valueFromText(self, text: str) -> float:
        try:
            value = round(float(self._normalise_text(text)), self.decimals())
        except ValueError:
            return self.value()
        return min(max(value, self.minimum()), self.maximum())

    def _normalise_text(self, text: str) -> str:
        number = text.removesuffix(self.suffix()).strip().replace("\N{MINUS SIGN}", "-")
        return number.replace(self.locale().decimalPoint(), ".").replace(",", ".")
