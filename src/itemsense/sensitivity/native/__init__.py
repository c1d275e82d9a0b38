"""The native Gibbs sampler of LMLIRT models."""
