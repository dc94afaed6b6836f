"""Running a command for a session: its variables, its sandbox, its network and its log."""
