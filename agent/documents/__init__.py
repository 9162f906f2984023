"""Files and pages as text."""
