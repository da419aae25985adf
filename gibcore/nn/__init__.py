"""Networks: tensors in, tensors and loss terms out."""
