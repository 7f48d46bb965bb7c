"""Pages are sized by bytes, which is what bounds a worker's memory."""

import orjson

from tenants.kube import listing
from tenants.kube.decoding import collect

KB = 1024


def page_through(sizes):
    """Returns the objects' numbers, and the bytes of each page that was decoded."""
    decoded = []

    def fetch(params):
        start = int(params.get("continue", 0))
        numbers = range(start, min(start + params["limit"], len(sizes)))
        token = str(numbers.stop) if numbers.stop < len(sizes) else ""
        items = [{"number": number, "pad": "x" * sizes[number]} for number in numbers]
        data = orjson.dumps({"metadata": {"continue": token}, "items": items})
        page = collect((chunk for chunk in [data]), listing.most_bytes(params))
        decoded.append(page.size)
        return page

    return [obj["number"] for page in listing.pages(fetch) for obj in page.items], decoded


def test_pages_shrink_for_large_objects_and_grow_again(monkeypatch):
    monkeypatch.setattr(listing, "PAGE_BYTES", 40 * KB)
    sizes = [10] * 700 + [10 * KB] * 113 + [10] * 5000
    numbers, decoded = page_through(sizes)
    assert numbers == list(range(len(sizes)))
    assert max(decoded) <= 80 * KB
    assert len(decoded) < 70


def test_one_object_may_be_larger_than_a_page(monkeypatch):
    monkeypatch.setattr(listing, "PAGE_BYTES", KB)
    assert page_through([10, 50 * KB, 10])[0] == [0, 1, 2]
