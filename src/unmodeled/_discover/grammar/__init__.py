"""What a law may be made of."""
