"""From a finished turn to its outcome, and the hints that explain a failure."""
