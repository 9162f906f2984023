from contextlib import ExitStack

import pytest

from benchmarks.page_server import DictatedModel, serving
from tests.documents.pdfs import lines, pdf
from tests.support import write


@pytest.fixture
def serve(model):
    """Starts the page's server with these flags. Its model is the stand-in server, unless another is given."""
    with ExitStack() as stack:
        yield lambda *arguments, **flags: stack.enter_context(serving(*arguments, **flags))


@pytest.fixture
def dictated():
    yield (model := DictatedModel())
    model.pieces.put(None)  # for a run that was stopped while it waited


@pytest.fixture
def lease():
    first = lines(70, 700, "The rent is 1,850 pounds a month.")
    second = lines(70, 700, "Pets are allowed.", "The tenant gives three months'", "notice in writing.", step=20)
    return write("docs/lease.pdf", pdf([first], [second]))
