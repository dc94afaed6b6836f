"""What workers are told: prompts and personas."""
