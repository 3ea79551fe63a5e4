//! The buffers that go round between a driver and us. The `v4l` crate's own stream panics when a failing camera
//! is dropped, and queues a buffer twice after a time-out.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io;
use std::mem::zeroed;
use std::time::{Duration, Instant};

use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use v4l::v4l_sys as sys;
use v4l::v4l2::vidioc;

use super::node::Node;
use crate::device::pipe::wait_for;
use crate::sensor::Stamp;

/// One being filled, one being read, and two to ride out a late wake-up.
const BUFFERS: u32 = 4;
const MEMORY: u32 = v4l::memory::Memory::Mmap as u32;

/// A streaming node. Closing it, once nothing is mapped, stops the stream and frees the buffers.
pub struct Queue {
    mappings: Vec<Mapping>,
    node: Node,
    /// The kernel's number for the last frame that was read whole.
    sequence: Option<u32>,
    /// The frames that it numbered and that weren't.
    pub dropped: u64,
}

struct Mapping {
    start: *mut c_void,
    length: usize,
}

// SAFETY: a mapping belongs to the process, not to a thread.
unsafe impl Send for Mapping {}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole of a mapping that we made, and no slice of it outlives `Queue::take`.
        let _ = unsafe { munmap(self.start, self.length) };
    }
}

impl Queue {
    pub fn start(node: Node) -> io::Result<Self> {
        // SAFETY: the struct is all integers, and is the one that this request takes.
        let count = unsafe {
            let mut asked =
                sys::v4l2_requestbuffers { count: BUFFERS, type_: node.buffer_type(), memory: MEMORY, ..zeroed() };
            node.ioctl(vidioc::VIDIOC_REQBUFS, &mut asked)?;
            asked.count
        };
        let mut queue = Self { mappings: Vec::new(), node, sequence: None, dropped: 0 };
        for index in 0..count {
            let (_, plane) = queue.exchange(vidioc::VIDIOC_QUERYBUF, index)?;
            let length = plane.length as usize;
            // SAFETY: mapped buffers use the offset variant, and the kernel picks an address that is free.
            let start = unsafe {
                let offset = plane.m.mem_offset.into();
                mmap(std::ptr::null_mut(), length, ProtFlags::READ, MapFlags::SHARED, &queue.node, offset)?
            };
            queue.mappings.push(Mapping { start, length });
            queue.exchange(vidioc::VIDIOC_QBUF, index)?;
        }
        // SAFETY: this request takes the buffer type.
        unsafe { queue.node.ioctl(vidioc::VIDIOC_STREAMON, &mut queue.node.buffer_type())? };
        Ok(queue)
    }

    /// Lends the next frame's bytes and the kernel's stamp to `read`. `None` if no whole frame came in time.
    pub fn take<T>(
        &mut self,
        deadline: Instant,
        read: impl FnOnce(&[u8], Stamp) -> Option<T>,
    ) -> io::Result<Option<T>> {
        if !wait_for(&self.node, deadline)? {
            return Ok(None);
        }
        let (buffer, plane) = match self.exchange(vidioc::VIDIOC_DQBUF, 0) {
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            outcome => outcome?,
        };
        let mapping = self.mappings.get(buffer.index as usize).ok_or(io::ErrorKind::InvalidData)?;
        // SAFETY: it is mapped for this length, and the driver leaves it alone until it is queued again.
        let bytes = unsafe { std::slice::from_raw_parts(mapping.start.cast::<u8>(), mapping.length) };
        let stamp = Stamp { nanos: Duration::from(v4l::Timestamp::from(buffer.timestamp)).as_nanos() as i64 };
        let is_whole = buffer.flags & sys::V4L2_BUF_FLAG_ERROR == 0;
        let used = bytes.get(plane.data_offset as usize..plane.bytesused as usize).filter(|_| is_whole);
        let outcome = used.and_then(|used| read(used, stamp));
        if outcome.is_some()
            && let Some(last) = self.sequence.replace(buffer.sequence)
        {
            self.dropped += frames_between(last, buffer.sequence);
        }
        self.exchange(vidioc::VIDIOC_QBUF, buffer.index)?;
        Ok(outcome)
    }

    /// Makes a request about a buffer. A single-planar node's answer is restated as a plane.
    fn exchange(&self, request: vidioc::_IOC_TYPE, index: u32) -> io::Result<(sys::v4l2_buffer, sys::v4l2_plane)> {
        // SAFETY: zeroes are valid for both structs, every request passed here takes a buffer, the plane outlives
        // the call, and mapped single-planar buffers use the offset variant.
        unsafe {
            let mut plane: sys::v4l2_plane = zeroed();
            let mut buffer = sys::v4l2_buffer { index, type_: self.node.buffer_type(), memory: MEMORY, ..zeroed() };
            if self.node.is_multi_planar {
                (buffer.m.planes, buffer.length) = (&raw mut plane, 1);
            }
            self.node.ioctl(request, &mut buffer)?;
            if !self.node.is_multi_planar {
                (plane.m.mem_offset, plane.length, plane.bytesused) =
                    (buffer.m.offset, buffer.length, buffer.bytesused);
            }
            Ok((buffer, plane))
        }
    }
}

/// A count that wraps or starts again is no gap.
fn frames_between(last: u32, next: u32) -> u64 {
    next.checked_sub(last).filter(|&step| step < 1000).map_or(0, |step| u64::from(step.saturating_sub(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gap_in_the_kernels_numbers_is_a_drop() {
        let steps = [(7, 8), (7, 11), (7, 7), (u32::MAX, 0), (900, 0), (7, 1 << 31)];
        assert_eq!(steps.map(|(last, next)| frames_between(last, next)), [0, 3, 0, 0, 0, 0]);
    }
}
