"""One module for each way of repairing. Each says what must be known for it to be safe."""
