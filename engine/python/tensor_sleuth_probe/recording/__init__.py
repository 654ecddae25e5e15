"""Turns PyTorch's dispatched ops into events. Imported only after the script imports PyTorch."""
