"""OpenDocument workbooks."""
