"""Readers, id maps, splits, histories, samplers and the simulator."""
