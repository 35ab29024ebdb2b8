"""The plots of a study's page, one a file. Each yields its panels, or none if it does not apply."""
