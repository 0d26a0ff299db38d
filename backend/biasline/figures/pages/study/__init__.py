"""The pages of a language model's study."""
