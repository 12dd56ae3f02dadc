"""Decoding protobuf records."""

import gzip

import pytest

from claw.links.clawmessenger.rongcloud import records
from claw.links.clawmessenger.rongcloud.errors import Malformed


def test_a_page_that_inflates_too_far_is_refused():
    bomb = gzip.compress(bytes(records.Page([bytes(records.MAX_PAGE_BYTES)])), 1)
    with pytest.raises(Malformed, match="too large"):
        records.decode_page(records.Page, bytes(records.Page(compressed=True, gzipped=bomb)))
