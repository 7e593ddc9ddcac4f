"""The arrays of this package. Draws are columns: coefficients have the shape (coefficient, draw)."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Reals: TypeAlias = NDArray[np.floating[Any]]
Whole: TypeAlias = NDArray[np.integer[Any]]
Matrix: TypeAlias = "Reals | csr_array[Any]"
