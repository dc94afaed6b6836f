"""Whether the checks can tell a change from no change."""
