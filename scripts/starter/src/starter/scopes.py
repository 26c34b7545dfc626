"""What a user can allow a client to do."""

READ = "starter:read"
WRITE = "starter:write"

# The consent page shows these.
SCOPES = {READ: "See your notes", WRITE: "Add notes"}
# Every request needs these, so a client asks for them at sign-in, and for more when it needs more.
DEFAULT_SCOPES = [READ]
IMPLIED_SCOPES = {WRITE: [READ]}
