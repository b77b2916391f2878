"""Readers for web pages: WARC and WET archives, and single HTML files."""

from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5
from warcio.archiveiterator import WARCIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.limitreader import LimitReader
from warcio.statusandheaders import StatusAndHeadersParser

from causalbert.corpus_builders.readers.records import (
    LARGEST_RECORD,
    Entry,
    Page,
    Reading,
    Skipped,
    UnreadableError,
)
from causalbert.corpus_builders.readers.streams import open_bytes

_HTTP = StatusAndHeadersParser([], verify=False)
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_PAGE_RECORDS = ("response", "resource", "conversion")
_UNREAD_ENCODINGS = ("br", "zstd")  # warcio would pass them on as text, or unpack them without bound.
_LARGEST_HEADER = 2**20


def read_warc(path: Path, reading: Reading) -> Iterator[Entry]:
    """Records that describe the crawl, such as requests, are not pages and are passed over."""
    number = 1
    with open_bytes(path) as file:
        try:
            # HTTP headers are parsed later, because warcio takes a file that ends before them for a whole one.
            records = WARCIterator(bounded := _Bounded(file), no_record_parse=True)
            records.reader.set_decomp(None)  # Its own unpacking has no limit, and overlooks a cut.
            for record in records:
                bounded.allowance += record.length or 0
                content = _whole_content(record)
                bounded.allowance = _LARGEST_HEADER
                if record.rec_type in _PAGE_RECORDS:
                    yield _page(record, content, number)
                number += 1
        except UnreadableError as error:
            raise UnreadableError(f"record {number}", error.args[1]) from None
        except ArchiveLoadFailed:
            cause = "this is not the start of a WARC record. The name of a compressed file must say so, as in .gz."
            raise UnreadableError(f"record {number}", cause) from None


def read_html(path: Path, reading: Reading) -> Iterator[Entry]:
    with open_bytes(path) as file:
        body = file.read(LARGEST_RECORD + 1)
    yield Skipped("too_large") if len(body) > LARGEST_RECORD else Page(_decoded(body, None), 1, "html")


@dataclass
class _Bounded:
    """warcio reads a header of any size into memory, in quadratic time."""

    file: BinaryIO
    allowance: int = _LARGEST_HEADER

    def read(self, size: int) -> bytes:
        if self.allowance < 0:
            raise UnreadableError("", f"the header is larger than the limit of {_LARGEST_HEADER >> 20} MiB.")
        self.allowance -= size
        return self.file.read(size)


def _whole_content(record: Any) -> bytes:
    """A record's content, up to just past the size limit."""
    if record.rec_headers.get_header("Content-Length", "").isdigit():
        content: bytes = record.raw_stream.read(LARGEST_RECORD + 1)
        while record.raw_stream.read(2**16):
            pass
        if record.raw_stream.tell() == record.length:
            return content
    raise UnreadableError("", "the file ends inside this record, as a cut-off download does.")


def _page(record: Any, content: bytes, number: int) -> Entry:
    record.raw_stream = BytesIO(content)
    if record.rec_type == "response":
        record.http_headers = _HTTP.parse(LimitReader(record.raw_stream, _LARGEST_HEADER)) if content else None
        if not record.http_headers or record.http_headers.get_statuscode() != "200":
            return Skipped("http_error")
    header = Message()
    header["Content-Type"] = (record.http_headers or record.rec_headers).get_header("Content-Type", "text/html")
    is_html = header.get_content_type() in _HTML_TYPES
    if not is_html and record.rec_type != "conversion":
        return Skipped("not_html")
    if http := record.http_headers:
        if http.get_header("Content-Encoding", "").lower() in _UNREAD_ENCODINGS:
            return Skipped("unread_encoding")
        if http.get_header("Transfer-Encoding", "").lower() == "chunked":
            # Apart from the unpacking, which would otherwise expand a whole chunk at once.
            record.raw_stream = ChunkedDataReader(record.raw_stream)
            http.remove_header("Transfer-Encoding")
    body = record.content_stream().read(LARGEST_RECORD + 1)
    if max(len(content), len(body)) > LARGEST_RECORD:
        return Skipped("too_large")
    text = _decoded(body, header.get_content_charset() if is_html else "utf-8")
    record_id, url = (record.rec_headers.get_header(name) for name in ("WARC-Record-ID", "WARC-Target-URI"))
    return Page(text, number, "html" if is_html else "crawl", record_id, url)


def _decoded(body: bytes, declared: str | None) -> str:
    encoding = map_encoding_to_html5(declared) if declared else detect_encoding(body, from_html_meta=True)
    return bytes_to_str(body, str(encoding), errors="replace")
