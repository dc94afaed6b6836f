"""The texts that go to GitHub, and those that go from it to a worker."""
