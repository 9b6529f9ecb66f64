"""Writes the conformance cases from fixed keys. It shares no code with any verifier."""
