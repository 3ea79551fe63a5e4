//! A microcontroller's display, on a pseudo-terminal.

use std::io::{BufRead, BufReader, Write};

use partsight::formats::JobStore;
use partsight::headset::{JOBS_FILE, SerialDisplay, Settings};
use partsight::job::Actor;
use serde_json::{Value, json};
use serialport::{SerialPort, TTYPort};

use crate::rig::{Client, PATIENCE, frame, locked, serve, settings, start_command};
use crate::stream::{HEADER_BYTES, MACHINE_BYTES, PART_BYTES};

fn read_message(port: &mut BufReader<TTYPort>) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < 2 {
        bytes.clear();
        port.read_until(0, &mut bytes).unwrap();
    }
    bytes.pop();
    let length = cobs::decode_in_place(&mut bytes).unwrap();
    let (message, checksum) = bytes[..length].split_last_chunk().unwrap();
    assert_eq!(u32::from_le_bytes(*checksum), crc32fast::hash(message));
    message.to_vec()
}

fn wait_for(port: &mut BufReader<TTYPort>, is_it: impl Fn(&Value) -> bool) -> Value {
    std::iter::repeat_with(|| serde_json::from_slice(&read_message(port)).unwrap_or_default()).find(is_it).unwrap()
}

fn framed(command: &Value) -> Vec<u8> {
    let message = command.to_string().into_bytes();
    let (checked, mut frame) = ([message.as_slice(), &crc32fast::hash(&message).to_le_bytes()].concat(), vec![0; 300]);
    let length = cobs::encode(&checked, &mut frame[1..]);
    frame[..length + 2].to_vec()
}

#[test]
fn a_display_gets_the_same_messages_and_its_buttons_work_the_job() {
    let (data, (mut master, slave)) = (tempfile::tempdir().unwrap(), TTYPort::pair().unwrap());
    master.set_timeout(PATIENCE).unwrap();
    let display = Some(SerialDisplay { port: slave.name().unwrap().into(), baud: 921_600 });
    let mut headset = serve(&Settings { display, ..settings(data.path()) });
    let mut port = BufReader::new(master);
    let mut client = Client::connect(headset.address().port(), "");
    assert_eq!(wait_for(&mut port, |_| true), client.hello);

    client.command(start_command()).unwrap();
    assert_eq!(wait_for(&mut port, |message| message["turn"] == 1), client.job);
    let overlay = std::iter::repeat_with(|| {
        headset.publish(&frame(), &locked());
        read_message(&mut port)
    })
    .find(|message| message[0] == 1);
    assert_eq!(overlay.unwrap().len(), HEADER_BYTES + 50 * PART_BYTES + MACHINE_BYTES);

    let mut damaged = framed(&json!({"type": "skip", "reason": "Noise", "turn": 1}));
    damaged[14] ^= 1;
    let press = framed(&json!({"type": "confirm", "attested": true, "turn": 1}));
    port.get_mut().write_all(&[damaged, press.clone(), press].concat()).unwrap();
    wait_for(&mut port, |message| message["type"] == "refused");
    let stored = JobStore::open(&data.path().join(JOBS_FILE)).unwrap().load(1).unwrap();
    assert_eq!((stored.job.step_index(), stored.job.events()[1].1.actor), (1, Actor::Buttons));
    assert!(matches!(stored.job.events()[1].1.action, partsight::job::Action::Confirm { .. }));
}
