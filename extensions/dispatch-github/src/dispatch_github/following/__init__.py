"""The job that opens a pull request and sees it through CI and review."""
