"""Mail and browser notifications about jobs, for those who ask for them."""
