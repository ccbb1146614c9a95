"""The one array annotation. Tables are features by samples unless a docstring says otherwise."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
