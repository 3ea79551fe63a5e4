//! Overlays and pictures.

use partsight::formats::read_colour;
use partsight::image::{ColourImage, Rect};
use partsight::pipeline::{Overlay, State};
use partsight::sensor::Stamp;
use serde_json::json;
use tungstenite::Message;

use crate::rig::{Client, frame, locked, serve, settings, start_command};

pub const HEADER_BYTES: usize = 120;
pub const MACHINE_BYTES: usize = 10;
pub const PART_BYTES: usize = 17;

fn whole_numbers(bytes: &[u8]) -> Vec<i16> {
    bytes.as_chunks().0.iter().map(|pair| i16::from_le_bytes(*pair)).collect()
}

pub fn at(stamp_s: f64, overlay: Overlay) -> Overlay {
    Overlay { stamp: Stamp::from_seconds(stamp_s), ..overlay }
}

#[test]
fn an_overlay_has_the_documented_bytes_and_fifty_parts_fit_the_budget_at_60_hz() {
    let data = tempfile::tempdir().unwrap();
    let mut headset = serve(&settings(data.path()));
    let mut client = Client::connect(headset.address().port(), "");
    assert_eq!(client.hello["parts"][12]["place"], "row 2, third from left");

    let bytes = client.see(&mut headset, &at(1.0, locked()));
    assert_eq!((bytes.len(), &bytes[..2]), (HEADER_BYTES + 50 * PART_BYTES + MACHINE_BYTES, [1, 3].as_slice()));
    assert_eq!(bytes[24..28], 2f32.to_le_bytes());
    assert_eq!(whole_numbers(&bytes[HEADER_BYTES + 12 * PART_BYTES..][..16]), [12, 641, -14, 80, 240, 60, 100, 700]);
    let framing_and_ping_bytes = 4 + 10;
    assert!((bytes.len() + framing_and_ping_bytes) * 60 <= 60_000);

    let candidates = vec![Rect::from([1.0, 2.0, 3.0, 4.0])];
    let bytes = client.see(&mut headset, &at(2.0, Overlay { state: State::Ambiguous, candidates, ..locked() }));
    assert_eq!((bytes[1], whole_numbers(&bytes[112..])), (2, vec![0, 1, 0, 0, 4, 8, 12, 16]));
}

#[test]
fn a_picture_comes_inside_its_overlays_message() {
    let data = tempfile::tempdir().unwrap();
    let mut headset = serve(&settings(data.path()));
    let bytes = Client::connect(headset.address().port(), "pictures=1").see(&mut headset, &locked());
    let (path, mut picture) = (data.path().join("picture.jpg"), ColourImage::default());
    std::fs::write(&path, &bytes[HEADER_BYTES + 50 * PART_BYTES + MACHINE_BYTES..]).unwrap();
    read_colour(&path, &mut picture).unwrap();
    assert!(picture.get(40, 20).unwrap()[0].abs_diff(160) < 10);
}

#[test]
fn a_stalled_client_gets_no_backlog_and_holds_nobody_up() {
    let data = tempfile::tempdir().unwrap();
    let mut headset = serve(&settings(data.path()));
    let [mut stalled, mut keen] = [(); 2].map(|()| Client::connect(headset.address().port(), ""));
    for index in 0..100 {
        keen.see(&mut headset, &at(f64::from(index), locked()));
    }
    let mut old = 0;
    loop {
        headset.publish(&frame(), &at(100.0, locked()));
        match stalled.socket.read().unwrap() {
            Message::Binary(bytes) if bytes[8..16] == 100f64.to_le_bytes() => break,
            message => old += usize::from(message.is_binary()),
        }
    }
    assert!(old <= 3, "{old}");
}

#[test]
fn after_wrong_part_no_client_gets_a_name_until_they_are_asked_for() {
    let data = tempfile::tempdir().unwrap();
    let mut headset = serve(&settings(data.path()));
    let mut client = Client::connect(headset.address().port(), "");
    client.command(start_command()).unwrap();
    client.command(json!({"type": "wrong_part"})).unwrap();
    let bytes = client.see(&mut headset, &at(1.0, locked()));
    assert_eq!((bytes[1], bytes.len()), (4, HEADER_BYTES));
    assert!(f32::from_le_bytes(bytes[48..52].try_into().unwrap()).is_nan());
    client.command(json!({"type": "show_names"})).unwrap();
    assert_eq!(client.see(&mut headset, &at(2.0, locked()))[1], 3);
}
