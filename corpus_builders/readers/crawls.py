"""Readers for web pages: WARC and WET archives, and single HTML files."""

from collections.abc import Iterator
from email.message import Message
from pathlib import Path
from typing import Any

from resiliparse.parse.encoding import bytes_to_str, detect_encoding

from causalbert.corpus_builders.readers.records import (
    LARGEST_RECORD,
    Entry,
    Page,
    Reading,
    Skipped,
    UnreadableError,
)
from causalbert.corpus_builders.readers.streams import open_bytes

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_PAGE_RECORDS = ("response", "resource", "conversion")


def read_warc(path: Path, reading: Reading) -> Iterator[Entry]:
    """Records that describe the crawl, such as requests, are not pages and are passed over."""
    from warcio.archiveiterator import WARCIterator
    from warcio.exceptions import ArchiveLoadFailed

    number = 1
    with open_bytes(path) as file:
        try:
            for record in WARCIterator(file, no_record_parse=False):
                entry = _page(record, number) if record.rec_type in _PAGE_RECORDS else None
                while record.length and record.raw_stream.read(2**16):
                    pass
                if record.length is None or record.raw_stream.tell() < record.length:
                    raise UnreadableError("", "the file ends inside this record, as a cut-off download does.")
                if entry:
                    yield entry
                number += 1
        except UnreadableError as error:
            raise UnreadableError(f"record {number}", error.args[1]) from None
        except (ArchiveLoadFailed, AttributeError):  # warcio fails in the second way on a header that is cut short.
            raise UnreadableError(f"record {number}", "this is not a whole WARC record.") from None


def read_html(path: Path, reading: Reading) -> Iterator[Entry]:
    with open_bytes(path) as file:
        body = file.read(LARGEST_RECORD + 1)
    yield Skipped("too_large") if len(body) > LARGEST_RECORD else Page(_decoded(body, None), 1, "html")


def _page(record: Any, number: int) -> Entry:
    if record.http_headers and record.http_headers.get_statuscode() != "200":
        return Skipped("http_error")
    header = Message()
    header["Content-Type"] = (record.http_headers or record.rec_headers).get_header("Content-Type", "text/html")
    is_html = header.get_content_type() in _HTML_TYPES
    if not is_html and record.rec_type != "conversion":
        return Skipped("not_html")
    body = record.content_stream().read(LARGEST_RECORD + 1)
    if len(body) > LARGEST_RECORD:
        return Skipped("too_large")
    text = _decoded(body, header.get_content_charset() if is_html else "utf-8")
    record_id, url = (record.rec_headers.get_header(name) for name in ("WARC-Record-ID", "WARC-Target-URI"))
    return Page(text, number, "html" if is_html else "crawl", record_id, url)


def _decoded(body: bytes, declared: str | None) -> str:
    return bytes_to_str(body, declared or str(detect_encoding(body, from_html_meta=True)), errors="replace")
