"""The opt-in detector: a language model proposes SQL predicates, and running them gives the findings."""
