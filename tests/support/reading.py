"""What a response says."""

import csv
import io
import re
from html import unescape


def words(response):
    return " ".join(unescape(re.sub("<[^>]*>", " ", response.text)).split())


def exported(client, path, **query):
    text = client.get(path, {**query, "format": "csv"}).getvalue().decode()
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))
