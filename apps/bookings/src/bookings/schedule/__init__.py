"""Who has which room on a day, as far as the caller may know."""
