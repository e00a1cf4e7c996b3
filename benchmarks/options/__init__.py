"""The cost of each option, dtype and memory layout relative to the default call. No peer is needed."""
