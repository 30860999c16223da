"""A game as a PettingZoo environment, for learners from other libraries."""
