"""Mixed traffic on the two-server stack, while each of its parts is restarted."""
