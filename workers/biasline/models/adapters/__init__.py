"""Running each family of models behind the `Model` interface."""
