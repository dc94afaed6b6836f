"""One turn of the worker: how it starts, what its output adds up to, and when it is stopped."""
