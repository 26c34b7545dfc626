"""The tools, resources and prompts that are not routes. The plugin finds them by itself."""
