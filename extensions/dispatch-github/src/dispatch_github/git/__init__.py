"""The user's repository and its remotes."""
