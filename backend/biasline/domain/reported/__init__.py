"""Numbers that Biasline did not measure: logged metrics, and lm-evaluation-harness results."""
