"""The further methods that the two papers compare with."""
