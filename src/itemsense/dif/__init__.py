"""Tests of differential item functioning, effect sizes and purification."""
