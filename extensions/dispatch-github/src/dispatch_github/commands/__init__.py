"""The commands, and the options that are added to `dispatch run`."""
