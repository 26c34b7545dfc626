"""The authorization server, deployable alone."""
