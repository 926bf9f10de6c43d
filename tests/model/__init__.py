"""The model-based test of operations, which docs/faults.md describes."""
