"""The parts of bench-summary and regenerate-figures."""
