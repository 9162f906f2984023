"""From text at places on a page, as a PDF or OCR gives it, to headings, paragraphs and tables in reading order."""
