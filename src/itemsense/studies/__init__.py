"""Simulation studies and their runner."""
