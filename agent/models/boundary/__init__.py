"""All that allows for how servers really behave: what they are sent, what they send, and how they fail."""
