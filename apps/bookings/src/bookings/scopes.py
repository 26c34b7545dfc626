"""What a user can allow a client to do."""

READ = "bookings:read"
WRITE = "bookings:write"

# The consent page shows these.
SCOPES = {
    READ: {
        "en": "See rooms, when they are free, and your own bookings",
        "fr": "Voir les salles, leurs disponibilités et vos propres réservations",
    },
    WRITE: {
        "en": "Book rooms, and move or cancel your bookings",
        "fr": "Réserver des salles, déplacer ou annuler vos réservations",
    },
}
# Every request needs these, so a client asks for them at sign-in, and for more when it needs more.
DEFAULT_SCOPES = [READ]
IMPLIED_SCOPES = {WRITE: [READ]}
