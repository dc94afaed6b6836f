"""`dispatch bench`: trying workers on tasks that are made from the commits of the repository."""
