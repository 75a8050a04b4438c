import pytest

from tests.support import configure, destination


@pytest.fixture
def watched(workspace, mailbox):
    """A workspace whose alerts go to an operator's mailbox."""
    return configure(workspace, destination("duty", mailbox.url()))
