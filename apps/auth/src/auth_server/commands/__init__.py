"""The operator's commands, one group to a module."""
