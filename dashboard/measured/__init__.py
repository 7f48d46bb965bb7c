"""How busy the GPUs were, from Prometheus."""
