"""Bookings: making, moving, cancelling and exporting them."""
