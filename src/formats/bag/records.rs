//! One pass through an MCAP file's messages, a chunk at a time, up to its end or to where it was cut off.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use mcap::records::{Record, op};
use mcap::sans_io::linear_reader::{LinearReadEvent, LinearReader, LinearReaderOptions};
use mcap::sans_io::summary_reader::{SummaryReadEvent, SummaryReader, SummaryReaderOptions};
use mcap::{MAGIC, McapResult, Summary};

use super::message::Topic;
use crate::formats::Error;
use crate::sensor::Stamp;

/// Of a chunk, or of a message outside one: two raw 4K images, and many times what ROS puts in a chunk.
const MAX_RECORD_BYTES: usize = 64_000_000;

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
                Ok(LinearReadEvent::Record { opcode: opcode @ (op::SCHEMA | op::CHANNEL | op::MESSAGE), data }) => {
                    mcap::parse_record(opcode, data)
                }
                Ok(LinearReadEvent::Record { .. }) => continue,
                Err(cause) => Err(cause),
            };
            match record {
                Ok(Record::Schema { header, .. }) => drop(self.schema_names.insert(header.id, header.name)),
                Ok(Record::Channel(channel)) => {
                    let schema = self.schema_names.get(&channel.schema_id).map_or("", String::as_str);
                    let topic = Topic::new(channel.id, &channel.topic, schema, &channel.message_encoding);
                    self.topics.extend(topic.map(|topic| (channel.id, topic)));
                }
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

/// The list of channels and counts at the end of a complete file, which is optional.
pub(super) fn read_summary(path: &Path) -> McapResult<Option<Summary>> {
    let mut file = File::open(path)?;
    let options = SummaryReaderOptions::default().with_file_size(file.metadata()?.len());
    let mut reader = SummaryReader::new_with_options(options.with_record_length_limit(MAX_RECORD_BYTES));
    while let Some(event) = reader.next_event() {
        match event? {
            SummaryReadEvent::ReadRequest(length) => {
                let read = file.read(reader.insert(length))?;
                reader.notify_read(read);
            }
            SummaryReadEvent::SeekRequest(place) => reader.notify_seeked(file.seek(place)?),
        }
    }
    Ok(reader.finish())
}
