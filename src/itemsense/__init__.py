"""Instructional sensitivity of test items, and DIF in multistage tests."""
