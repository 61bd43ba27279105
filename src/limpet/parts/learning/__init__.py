"""Classifiers that are learned online."""
