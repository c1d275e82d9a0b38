"""JAGS: a runner for any model, and the engine that fits the LMLIRT model with it."""
