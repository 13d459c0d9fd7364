"""Sparse models of which dialogues go wrong, and why."""
