"""Setting a project up for dispatch, and proving that set-up with no tokens spent."""
