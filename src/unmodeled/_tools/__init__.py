"""The tools of an agent that reads and writes text: a language model, or a person."""
