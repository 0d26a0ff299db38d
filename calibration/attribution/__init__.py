"""Rankings of training text, tried on generated text whose cause of bias is known."""
