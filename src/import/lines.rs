//! Text in pieces that end with a line, whatever its encoding and line ends.

use std::io::Read;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use memchr::{memchr, memchr_iter, memchr2, memrchr2};

use super::Import;
use super::input::Reader;
use crate::error::{Error, Result, ensure};
use crate::limits::Limits;
use crate::progress::Meter;

const PIECE_BYTES: usize = 512 << 10;

#[derive(Default)]
pub(super) struct Piece {
    pub(super) text: Vec<u8>,
    /// Counted from 1.
    pub(super) first_line: u64,
}

/// A line ends with LF, CRLF or CR.
pub(super) fn count_lines(text: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n')).count();
    (memchr_iter(b'\n', text).count() + lone_returns) as u64
}

/// The length of the line end that `text` starts with.
#[inline]
pub(super) fn line_end(text: &[u8]) -> Option<usize> {
    match text {
        [] => Some(0),
        [b'\r', b'\n', ..] => Some(2),
        [b'\r' | b'\n', ..] => Some(1),
        _ => None,
    }
}

pub(super) fn on_line(line: u64) -> impl Fn(Error) -> Error {
    // One that names a file already is about the output.
    move |error| if error.file().is_some() { error } else { error.about(format_args!("line {line}")) }
}

pub(super) struct Pieces<'a> {
    text: DecodeReaderBytes<Reader<'a>, Vec<u8>>,
    meter: Meter<'a>,
    /// Where cells may be quoted, the byte between them.
    separator: Option<u8>,
    unfinished: Vec<u8>,
    line: u64,
    limits: Limits,
}

impl<'a> Pieces<'a> {
    pub(super) fn new(import: &'a Import, separator: Option<u8>) -> Self {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(import.input.reader(0));
        Self {
            text,
            meter: import.meter(),
            separator,
            unfinished: Vec::new(),
            line: 1,
            limits: import.options.read.reader.limits,
        }
    }

    /// Fills `piece` with the next lines, and says whether there were any.
    pub(super) fn next(&mut self, piece: &mut Piece) -> Result<bool> {
        // The old bytes are written over, which saves zeroing them.
        let (text, mut len) = (&mut piece.text, self.unfinished.len());
        text.resize(text.len().max(len), 0);
        text[..len].copy_from_slice(&self.unfinished);
        let end = loop {
            let (line, most) = (self.line, self.limits.record);
            ensure!(
                len <= most,
                LimitExceeded,
                "line {line} or a quote on it does not end within {most} bytes, the limit of --max-record"
            );
            crate::budget::require(2 * len, self.limits.memory).map_err(on_line(line))?;
            let wanted = len + len.max(PIECE_BYTES);
            text.try_reserve(wanted.saturating_sub(text.len()))?;
            text.resize(wanted, 0);
            while let read @ 1.. = if len < wanted { self.text.read(&mut text[len..])? } else { 0 } {
                len += read;
            }
            if len < wanted {
                break len;
            }
            // A CR at the very end may be half of a CRLF.
            if let Some(end) = self.last_line_end(text.strip_suffix(b"\r").unwrap_or(text)) {
                break end + 1;
            }
        };
        self.unfinished.clear();
        self.unfinished.extend(&text[end..len]);
        text.truncate(end);
        let is_text = self.line > 1 || memchr(0, &text[..end.min(1024)]).is_none();
        ensure!(is_text, WrongFormat, "line 1: this is not text, or is UTF-16 with no byte-order mark");
        piece.first_line = self.line;
        self.line += count_lines(text);
        self.meter.advance(end as u64)?;
        Ok(end > 0)
    }

    /// Finds the last line end that is outside quotes.
    fn last_line_end(&self, text: &[u8]) -> Option<usize> {
        let within = |from: usize, to: usize| memrchr2(b'\n', b'\r', &text[from..to]).map(|at| from + at);
        let Some(separator) = self.separator else { return within(0, text.len()) };
        let (mut last, mut outside_from, mut closed_at) = (None, Some(0), None);
        for at in memchr_iter(b'"', text) {
            let Some(from) = outside_from else {
                (outside_from, closed_at) = (Some(at), Some(at + 1));
                continue;
            };
            // A quote opens only at the start of a cell, or as the second of a pair.
            let before = text[..at].iter().rfind(|&&byte| byte != b' ' || byte == separator);
            if closed_at == Some(at) || before.is_none_or(|byte| [separator, b'\n', b'\r'].contains(byte)) {
                (last, outside_from) = (within(from, at).or(last), None);
            }
        }
        outside_from.and_then(|from| within(from, text.len())).or(last)
    }
}

/// Gives `take` each line that is not blank, trimmed, until it returns false. Errors get the line's number.
pub(super) fn for_each_line(import: &Import, mut take: impl FnMut(&[u8]) -> Result<bool>) -> Result<()> {
    let (mut pieces, mut piece) = (Pieces::new(import, None), Piece::default());
    while pieces.next(&mut piece)? {
        let (mut rest, mut number) = (&piece.text[..], piece.first_line);
        while !rest.is_empty() {
            let (line, after) = rest.split_at(memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
            if !line.trim_ascii().is_empty() && !take(line.trim_ascii()).map_err(on_line(number))? {
                return Ok(());
            }
            (rest, number) = (&after[line_end(after).unwrap_or(0)..], number + 1);
        }
    }
    Ok(())
}

pub(super) fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// The words of a line that must have `len` of them, which is at most three.
pub(super) fn exactly(len: usize, line: &[u8]) -> Result<[&[u8]; 3]> {
    let mut rest = words(line);
    let found = std::array::from_fn(|_| rest.next().unwrap_or_default());
    let count = found.iter().filter(|word: &&&[u8]| !word.is_empty()).count() + rest.count();
    ensure!(count == len, Corrupt, "expected {len} numbers, not {count}, in {}", super::number::quoted(line));
    Ok(found)
}
