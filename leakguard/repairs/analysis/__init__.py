"""What a repair must know about the code that it changes."""
