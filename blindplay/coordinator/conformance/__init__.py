"""What a game, a channel and a metric promise, tested in plain Python on made-up rounds."""
