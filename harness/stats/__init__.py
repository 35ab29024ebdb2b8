"""What kept predictions can tell without another fit."""
