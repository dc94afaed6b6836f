"""Flows as jobs: each runs in a process of its own, outlives its caller, and can be resumed."""
