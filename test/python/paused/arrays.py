"""A program on a Python that has only NumPy."""

import sys

import numpy as np

# Importing a module that is None here fails, as if it were not installed.
sys.modules.update(torch=None, safetensors=None, tensor_sleuth_probe=None)
array = np.array([[1, 2, 3], [4, 5, -6]], dtype=">i2", order="F")
breakpoint()
print(array)
