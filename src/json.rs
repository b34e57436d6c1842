//! Reads a small JSON file that a person may have saved.

use std::path::Path;

use crate::error::{InFile, Result, error};
use crate::limits::Limits;
use crate::store::Files;

/// Takes UTF-8, or UTF-16 with its byte-order mark. `what` says what the file should be.
pub(crate) fn read<T: serde::de::DeserializeOwned>(
    files: &Files,
    path: &Path,
    limits: Limits,
    what: &str,
) -> Result<T> {
    let mut bytes = Vec::new();
    files.open(path)?.for_each_window(0..(limits.header as u64).saturating_add(1), 1, |_, more| {
        bytes.extend(more);
        Ok(())
    })?;
    if bytes.len() > limits.header {
        return Err(error!(
            LimitExceeded,
            "the file passes the limit of {} bytes; raise it with --max-header", limits.header
        )
        .in_file(path));
    }
    parse(&bytes, limits, what).in_file(path)
}

fn parse<T: serde::de::DeserializeOwned>(bytes: &[u8], limits: Limits, what: &str) -> Result<T> {
    // The keys that matter are ASCII, so a name in some other code page does no harm.
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    check_depth(&text, limits.json_depth)?;
    let mut parser = serde_json::Deserializer::from_str(&text);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser).and_then(|value| parser.end().map(|()| value)).map_err(|cause| {
        let lines_before: usize = text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
        error!(Corrupt, "not {what}: {cause}").at((lines_before + cause.column().saturating_sub(1)) as u64)
    })
}

fn check_depth(text: &str, limit: usize) -> Result<()> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for (at, byte) in (0..).zip(text.bytes()) {
        match byte {
            _ if escaped => escaped = false,
            b'"' => in_string = !in_string,
            _ if in_string => escaped = byte == b'\\',
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limit {
            let cause =
                error!(LimitExceeded, "the JSON nests deeper than {limit} levels; raise that with --max-json-depth");
            return Err(cause.at(at));
        }
    }
    Ok(())
}
