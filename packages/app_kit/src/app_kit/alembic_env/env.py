"""Alembic's entry point, for every package. `app_kit.migrations` supplies the options."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
