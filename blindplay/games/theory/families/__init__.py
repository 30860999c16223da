"""What the form of a game settles without a table. See `dispatch` for how these are found."""
