"""`learn`, by search or by a language model."""
