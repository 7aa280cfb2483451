"""A run's identity, folder, lock and W&B mirror."""
