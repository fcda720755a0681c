"""Array type aliases."""

import numpy as np
from numpy.typing import NDArray

type Bools = NDArray[np.bool_]
type Ints = NDArray[np.integer]
type Floats = NDArray[np.floating]
