"""Clients: how they arrive, where they may be redirected, and how they prove who they are."""
