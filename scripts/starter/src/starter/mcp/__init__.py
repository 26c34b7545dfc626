"""Tools, resources and prompts that are not routes. Each class under here is served."""
