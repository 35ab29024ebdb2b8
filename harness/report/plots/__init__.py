"""The plots of a study's page, by section. Each yields its panels, or none if it does not apply."""
