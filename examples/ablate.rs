//! Replays a recording with one term of the fit's energy left out, and writes the overlays for scoring.
//!
//! `cargo run --release --example ablate -- viewpoint machine.pack visit overlays.jsonl`

use std::path::Path;

use partsight::formats::{OverlayWriter, open_recording};
use partsight::machine::Term;
use partsight::sensor::SourceError;
use partsight::{Frame, Pack, Pipeline, Settings};

fn main() -> Result<(), SourceError> {
    let words = Vec::from_iter(std::env::args().skip(1));
    let [term, pack, recording, overlays] = &words[..] else {
        return Err("usage: ablate TERM PACK RECORDING OUT".into());
    };
    let term = match term.as_str() {
        "appearance" => Term::Appearance,
        "deformation" => Term::Deformation,
        "scale" => Term::Scale,
        "viewpoint" => Term::Viewpoint,
        _ => return Err("the terms are appearance, deformation, scale and viewpoint".into()),
    };
    let (pack, mut source) = (Pack::from_bytes(&std::fs::read(pack)?)?, open_recording(Path::new(recording))?);
    let mut pipeline =
        Pipeline::new(source.camera(), Some(&pack), Settings { ablation: Some(term), ..Settings::default() });
    let (mut writer, mut frame) = (OverlayWriter::create(Path::new(overlays))?, Frame::default());
    while source.read(&mut frame)? {
        writer.write(pipeline.step(&frame))?;
    }
    Ok(writer.finish()?)
}
