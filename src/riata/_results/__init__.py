"""What the methods return: immutable, and able to predict and print."""
