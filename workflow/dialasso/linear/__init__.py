"""Penalized logistic regression on dense, sparse and implicit matrices."""
