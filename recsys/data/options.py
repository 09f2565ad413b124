"""The choices that settings offer. This file stays light, because --help loads it."""

from typing import Literal

Protocol = Literal["auto", "global-time", "user-time", "random", "leave-last-out"]
Repeats = Literal["auto", "allow", "exclude"]
