"""What pods held, added up for each job."""
