"""Brings keys and models over from cli-dispatch, as a step of `dispatch setup`."""
