"""Dense linear algebra that can be updated or interrupted."""
