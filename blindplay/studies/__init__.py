"""Studies: many experiments from one description, stored in a folder that can be resumed."""
