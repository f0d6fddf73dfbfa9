"""Values as short text, for labels."""

import inspect
import reprlib

import numpy as np


def brief(value: object) -> str:
    """A short text that is the same in every process, so it holds no memory address."""
    if inspect.isroutine(value) or inspect.isclass(value):
        return value.__name__
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return f"{value:.12g}"
    text = reprlib.repr(value) if isinstance(value, np.ndarray | list | dict) else repr(value)
    return type(value).__name__ if " at 0x" in text else text
