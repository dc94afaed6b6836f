"""What a reviewer needs on a diff: the evidence at its lines, and their own comments."""
