"""The endpoints that programs call. They read no cookie, and answer in JSON."""
