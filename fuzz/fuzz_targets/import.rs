//! Every other format that is read; the first byte picks one. What is written must read back.
#![no_main]

use seqblock::convert::{Format, Window};
use seqblock::import::ImportOptions;
use seqblock::write::WriteOptions;

libfuzzer_sys::fuzz_target!(
    // The library turns the panics of Arrow and Parquet into errors. One that gets out is still a crash.
    init: std::panic::set_hook(Box::new(|panic| eprintln!("{panic}"))),
    |bytes: &[u8]| {
    let Some((&choice, bytes)) = bytes.split_first() else { return };
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("input"), folder.path().join("output"));
    std::fs::write(&input, bytes).unwrap();
    let format = Format::ALL[usize::from(choice) % Format::ALL.len()];
    let Ok(import) = ImportOptions::new(format).read_options(seqblock_fuzz::options()).open(&input) else { return };
    if import.write(&output, &Window::all(), &WriteOptions::new()).is_ok() {
        assert!(seqblock::ReadOptions::new().inspect(&[output]).unwrap().is_ok());
    }
});
