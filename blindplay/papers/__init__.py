"""Both papers, claim by claim: their experiments, their theory, and the verdicts."""
