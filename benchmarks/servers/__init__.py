"""The same tools, written for each server in the way that its documentation shows."""
