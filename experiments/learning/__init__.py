"""What the model and an earlier run add to a hunt, and the training of the shipped model."""
