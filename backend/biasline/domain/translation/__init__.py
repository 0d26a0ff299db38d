"""The shapes of translation studies."""
