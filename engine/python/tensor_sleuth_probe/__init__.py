"""Runs a script on the user's PyTorch and writes its trace. It records, and judges nothing.

The format is that of engine/trace/events.ts. Only the `recording` subpackage imports PyTorch.
"""
