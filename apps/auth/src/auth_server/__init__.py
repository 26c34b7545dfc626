"""The authorization server, deployable alone or as a part of another app."""
