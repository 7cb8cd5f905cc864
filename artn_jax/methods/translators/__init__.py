"""Methods that make images of the target's look, and train the classifier on them."""
