"""Methods that adapt a model's biases to a new corpus."""
