"""From a GitHub issue to a pull request that passes CI."""
