"""Whether scenarios hold up on a page that keeps getting in their way, and on a real app."""
