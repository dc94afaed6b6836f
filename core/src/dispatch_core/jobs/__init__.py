"""Jobs: all that has an id. A session is one kind, and extensions add kinds that are made of sessions."""
