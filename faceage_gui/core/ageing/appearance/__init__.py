"""Ageing of skin and hair."""
