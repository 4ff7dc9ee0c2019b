"""What is wanted of a tree: the features, the rows, the loss and the constraints."""
