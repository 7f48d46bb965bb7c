"""Mail about jobs, for those who ask for it."""
