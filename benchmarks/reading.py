"""How fast text comes from a folder of PDFs, against pypdf in the same process.

python -m benchmarks.reading FOLDER [--every N]
"""

import argparse
import logging
import time
from pathlib import Path

from pypdf import PdfReader

from agent.documents.convert import read_document


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="read only every Nth file")
    options = parser.parse_args()
    paths = sorted(options.folder.rglob("*.pdf"))[:: options.every]
    if not paths:
        parser.error(f"{options.folder} has no PDFs")
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    ours, theirs, pages = 0.0, 0.0, 0
    for path in paths:  # the readers take turns, so that a slow moment hits them alike
        start = time.process_time()
        read_document(path.read_bytes(), path.name)
        middle = time.process_time()
        pages += len([page.extract_text() for page in PdfReader(path).pages])
        ours, theirs = ours + middle - start, theirs + time.process_time() - middle
    print(f"{len(paths)} files, {pages} pages. CPU seconds: agent {ours:.1f}, pypdf {theirs:.1f}")
    print(f"{theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
