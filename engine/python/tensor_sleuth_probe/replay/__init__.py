"""Runs single ops again at the engine's request. It judges nothing."""
