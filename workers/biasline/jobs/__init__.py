"""The only code that joins corpora, models, measures and training to the store and job engine."""
