"""Multi-step user tasks: exports, batches, annotation and averaging."""
