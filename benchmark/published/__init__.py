"""The parts of published_models.py."""
