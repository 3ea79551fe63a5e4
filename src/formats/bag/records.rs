//! One pass through an MCAP file's messages, a chunk at a time, up to its end or to where it was cut off.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use mcap::MAGIC;
use mcap::records::{Record, op};
use mcap::sans_io::linear_reader::{LinearReadEvent, LinearReader, LinearReaderOptions};

use super::message::Topic;
use super::wire::Fields;
use crate::formats::Error;
use crate::sensor::Stamp;

/// Of a chunk, or of a message outside one: two raw 4K images, and many times what ROS puts in a chunk.
const MAX_RECORD_BYTES: usize = 64_000_000;
/// Twice the longest name of a topic that ROS 2 allows.
const MAX_NAME_BYTES: usize = 512;
/// From the footer's `summary_start` to the end of the file.
const FOOTER_BYTES: u64 = 28;

/// A message that hasn't been parsed.
#[derive(Default)]
pub(super) struct Logged {
    pub channel: u16,
    /// When the recorder received it.
    pub log_time: Stamp,
    /// Where its chunk starts in the file, or its own record if it is in none.
    pub place: u64,
    pub bytes: Vec<u8>,
}

pub(super) struct Records {
    pub path: PathBuf,
    /// Whether the recorder closed the file. Only then is an unreadable record damage, rather than the end.
    pub is_complete: bool,
    /// The channels announced so far that can be parsed.
    pub topics: HashMap<u16, Topic>,
    schema_names: HashMap<u16, String>,
    /// Each channel's number of messages, once the summary has been read.
    counts: BTreeMap<u16, u64>,
    file: File,
    position: u64,
    /// The bytes of the chunk, or other record of the file, that the reader was last fed from.
    record: Range<u64>,
    /// `None` at the end.
    reader: Option<LinearReader>,
}

impl Records {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut file = File::open(path).map_err(|cause| Error::reading(path, cause))?;
        let mut has_magic_at = |place| {
            let mut found = [0; MAGIC.len()];
            file.seek(place).and_then(|_| file.read_exact(&mut found)).is_ok() && found == MAGIC
        };
        if !has_magic_at(SeekFrom::Start(0)) {
            return Err(Error::new(path, "isn't a recording, which is an MCAP file or a folder with rgb.txt"));
        }
        let is_complete = has_magic_at(SeekFrom::End(-(MAGIC.len() as i64)))
            && file.stream_position().is_ok_and(|end| end > MAGIC.len() as u64);
        let (topics, schema_names) = (HashMap::new(), HashMap::new());
        let mut records = Self {
            path: path.into(),
            is_complete,
            topics,
            schema_names,
            counts: BTreeMap::new(),
            file,
            position: 0,
            record: 0..0,
            reader: None,
        };
        records.seek(MAGIC.len() as u64);
        Ok(records)
    }

    /// Goes on from a message's [place](Logged::place), with the channels that were announced so far.
    pub fn seek(&mut self, place: u64) {
        let options = LinearReaderOptions::default().with_prevalidate_chunk_crcs(true).with_skip_start_magic(true);
        self.reader = Some(LinearReader::new_with_options(options.with_record_length_limit(MAX_RECORD_BYTES)));
        (self.position, self.record) = (place, place..place);
    }

    /// Overwrites `logged` with the next message on a topic that is `wanted`, or returns `false` at the end.
    pub fn next(&mut self, wanted: impl Fn(&Topic) -> bool, logged: &mut Logged) -> Result<bool, Error> {
        while let Some(event) = self.reader.as_mut().and_then(LinearReader::next_event) {
            let record = match event {
                Ok(LinearReadEvent::ReadRequest(length)) => {
                    self.feed(length)?;
                    continue;
                }
                // A power cut can leave zeros where the last data should be.
                Ok(LinearReadEvent::Record { opcode: op::DATA_END | 0, .. }) => break,
                Ok(LinearReadEvent::Record { opcode: op::MESSAGE, data }) => {
                    mcap::parse_record(op::MESSAGE, data).map_err(|cause| cause.to_string())
                }
                // The library would set aside as much memory as a damaged length in one of these asks for.
                Ok(LinearReadEvent::Record { opcode, data }) => {
                    let mut fields = Fields::ros1(data);
                    let noted = match opcode {
                        op::SCHEMA => schema(&mut fields).map(|schema| self.schema_names.extend([schema])),
                        op::CHANNEL => channel(&mut fields, &self.schema_names).map(|topic| self.topics.extend(topic)),
                        op::STATISTICS => message_counts(&mut fields).map(|counts| self.counts = counts),
                        _ => Some(()),
                    };
                    if noted.is_some() {
                        continue;
                    }
                    Err("a name or a list is longer than it can be".into())
                }
                Err(cause) => Err(cause.to_string()),
            };
            match record {
                Ok(Record::Message { header, data }) if self.topics.get(&header.channel_id).is_some_and(&wanted) => {
                    (logged.channel, logged.log_time) = (header.channel_id, Stamp { nanos: header.log_time as i64 });
                    logged.place = self.record.start;
                    data[..].clone_into(&mut logged.bytes);
                    return Ok(true);
                }
                Ok(_) => {}
                Err(_) if !self.is_complete => break,
                Err(cause) => {
                    let fix = "copy it again, or rewrite it with `mcap recover`";
                    return Err(Error::new(&self.path, format_args!("the file is damaged ({cause}); {fix}")));
                }
            }
        }
        self.reader = None;
        Ok(false)
    }

    /// How many messages each usable channel has, if the summary at the end of a complete file says.
    pub fn into_message_counts(mut self) -> Option<BTreeMap<u16, u64>> {
        let (length, mut summary_start) = (self.file.metadata().ok()?.len(), [0; size_of::<u64>()]);
        self.file.read_exact_at(&mut summary_start, length.checked_sub(FOOTER_BYTES)?).ok()?;
        self.seek(
            Some(u64::from_le_bytes(summary_start)).filter(|start| self.is_complete && (1..length).contains(start))?,
        );
        self.next(|_| false, &mut Logged::default()).ok()?;
        self.counts.retain(|channel, count| *count > 0 && self.topics.contains_key(channel));
        Some(self.counts)
    }

    fn feed(&mut self, length: usize) -> Result<(), Error> {
        let Some(reader) = &mut self.reader else { return Ok(()) };
        if self.position >= self.record.end {
            // A record starts with its opcode and its length. Where the file ends instead, the reader will say so.
            let mut stated = [0; size_of::<u64>()];
            self.file.read_exact_at(&mut stated, self.position + 1).ok();
            self.record = self.position..u64::from_le_bytes(stated).saturating_add(self.position + 9);
        }
        let read = self.file.read_at(reader.insert(length), self.position);
        let read = read.map_err(|cause| Error::reading(&self.path, cause))?;
        reader.notify_read(read);
        self.position += read as u64;
        Ok(())
    }
}

// MCAP packs its own fields as ROS 1 does.

fn name(fields: &mut Fields) -> Option<String> {
    fields.bytes().filter(|name| name.len() <= MAX_NAME_BYTES).map(|name| String::from_utf8_lossy(name).into())
}

fn schema(fields: &mut Fields) -> Option<(u16, String)> {
    Some((u16::from_le_bytes(fields.number()?), name(fields)?))
}

/// The inner `None` is for a channel that a replay has no use for.
fn channel(fields: &mut Fields, schema_names: &HashMap<u16, String>) -> Option<Option<(u16, Topic)>> {
    let (id, schema) = (u16::from_le_bytes(fields.number()?), u16::from_le_bytes(fields.number()?));
    let (topic, encoding) = (name(fields)?, name(fields)?);
    Some(Topic::new(id, &topic, schema_names.get(&schema).map_or("", String::as_str), &encoding).map(|it| (id, it)))
}

fn message_counts(fields: &mut Fields) -> Option<BTreeMap<u16, u64>> {
    let _totals_and_times = fields.number::<42>()?;
    let entry = |&[low, high, count @ ..]: &[u8; 10]| (u16::from_le_bytes([low, high]), u64::from_le_bytes(count));
    Some(fields.bytes()?.as_chunks().0.iter().take(1 << u16::BITS).map(entry).collect())
}
