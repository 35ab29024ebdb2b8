"""What each command does, from settings to a result."""
