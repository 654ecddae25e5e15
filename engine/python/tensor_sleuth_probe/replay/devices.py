"""The devices on which this PyTorch can run an op."""

import torch


def hardware_of(device: str) -> str | None:
    """The accelerator's name, or None where there is none."""
    if device == "mps":
        if not torch.backends.mps.is_available():
            return None
        return str(getattr(torch.backends.mps, "get_name", lambda: "Apple GPU")())
    module = getattr(torch, device)
    # Only a build for the device has this function, whatever a stand-in answers.
    is_built = hasattr(torch._C, f"_{device}_getDeviceCount")
    return str(module.get_device_name()) if is_built and module.is_available() else None


def is_poisoned() -> bool:
    """After a fault in a kernel, CUDA fails every call for the rest of the process."""
    if not hasattr(torch._C, "_cuda_getDeviceCount") or not torch.cuda.is_initialized():
        return False
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False
