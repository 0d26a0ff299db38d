"""Text for translation: parallel corpora, generated occupation sentences, challenge sets."""
