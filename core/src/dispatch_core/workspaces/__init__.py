"""Git: snapshots of the checkout, the store of dispatch's commits, and private workspaces."""
