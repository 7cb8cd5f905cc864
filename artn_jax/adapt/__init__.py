"""`artn adapt`: from a user's two domains to a model and a verdict."""
