"""The only code that changes the user's files, index or branches, and what a person must see before it does."""
