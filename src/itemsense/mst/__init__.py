"""Multistage tests: panels, routing and simulation."""
