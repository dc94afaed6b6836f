"""A session's work: saving it as commits, describing it, applying it and taking it back."""
