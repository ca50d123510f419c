"""The search for inputs whose log would teach most."""
