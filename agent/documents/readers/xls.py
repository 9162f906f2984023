"""Excel's older workbooks."""
