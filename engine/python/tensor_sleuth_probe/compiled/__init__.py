"""Records TorchScript and `torch.compile` calls as steps, each beside its eager twin."""
