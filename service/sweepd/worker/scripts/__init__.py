"""Running a user's script as a trial."""
