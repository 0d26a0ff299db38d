"""Ranking a fine-tuned Transformer's training examples by their push on a bias."""
