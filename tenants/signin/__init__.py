"""Sign-in: from an OpenID Connect provider's claims to the name the cluster knows."""
