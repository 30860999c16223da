"""The Ray actors: a referee, and one for each team of agents."""
