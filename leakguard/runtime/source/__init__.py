"""What the running program's own code shows, where its values cannot tell."""
