"""The stand-in accelerator: PyTorch's spare back end, with host memory and the CPU's kernels."""
