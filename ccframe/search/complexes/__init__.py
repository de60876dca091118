"""The search of a complex. Start at algorithm.py."""
