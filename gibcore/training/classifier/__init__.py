"""What all classifiers share: their batches, prediction in chunks, and validation."""
