"""Scans and photos of pages."""
