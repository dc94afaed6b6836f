"""Asking GitHub, through the `gh` program and the user's own login."""
