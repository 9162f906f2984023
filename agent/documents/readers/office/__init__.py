"""The XML of Word and PowerPoint files. It needs lxml, so it is imported only when one is read."""
