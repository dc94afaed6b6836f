"""From a job's result to a pushed branch and its pull request."""
