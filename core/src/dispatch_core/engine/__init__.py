"""The supervisor: from a stored task to its verdict."""
