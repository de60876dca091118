"""What the user chose, as plugins see it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Literal

from ccframe.model import OptionError

Mode = Literal["fast", "default", "sensitive"]

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def counting_number(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise OptionError(f"{name} must be a whole number, 1 or more, not {value!r}")
    return int(value)


@dataclass(frozen=True)
class Option:
    """A plugin's setting, given as `--set name=value`. Its type is that of its default."""

    name: str
    default: bool | int | float | str
    help: str = ""
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[str, ...] = ()

    def parse(self, given: object) -> Any:
        kind, text = type(self.default), str(given)
        try:
            value: Any = _TRUTH[text.lower()] if kind is bool else kind(text)
        except (KeyError, ValueError):
            raise OptionError(
                f"option {self.name} takes a value of type {kind.__name__}, not {text!r}"
            ) from None
        if self.choices and value not in self.choices:
            raise OptionError(f"option {self.name} is one of {', '.join(self.choices)}, not {text!r}")
        if self.minimum is not None and not value >= self.minimum:
            raise OptionError(f"option {self.name} is at least {self.minimum}, not {text}")
        if self.maximum is not None and not value <= self.maximum:
            raise OptionError(f"option {self.name} is at most {self.maximum}, not {text}")
        return value


@dataclass(frozen=True)
class Settings:
    aligner: str = "annealed"
    scorer: str = "rc"
    representation: str | None = None  # None: each map's own default
    mode: Mode = "default"
    # Every option of the plugins in use, parsed, with defaults filled in.
    options: Mapping[str, Any] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)  # of the "aligner" and the ranking "scorer"
    letters: bool = True  # whether the two sides' amino acids may count as evidence
