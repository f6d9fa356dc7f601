"""The parts of quantized.py."""
