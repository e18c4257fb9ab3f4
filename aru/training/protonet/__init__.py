"""Keeps the command that the shipped encoder's card gives for rebuilding it."""
