"""Instructional sensitivity: the LMLIRT model, its engines and its measures."""
