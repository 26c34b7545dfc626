"""What Moorage's plugins and apps share. Import from the modules: some need an extra."""
