"""What Moorage's plugins and apps share."""
