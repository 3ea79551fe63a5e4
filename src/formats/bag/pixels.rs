//! From an image message to colour or depth, in the encodings of `sensor_msgs` and `image_transport`.

use super::message::{Picture, Rows};
use crate::formats::error::quoted;
use crate::formats::picture::{decode_colour, decode_depth, reshape, stated_size};
use crate::image::{ColourImage, DepthImage, Image};

/// ROS's 16-bit depth is in millimetres.
pub(super) const ROS_METRES_PER_UNIT: f64 = 0.001;
/// Before the PNG, `compressedDepth` puts a format number and the two terms that turn inverse depth into metres.
pub(super) const DEPTH_PREAMBLE_BYTES: usize = 12;

impl Picture<'_> {
    /// Whether it is depth, given its topic's name: 16-bit grey is also used for brightness.
    pub fn is_depth(&self, topic: &str) -> bool {
        let starts = ["16UC1", "32FC1"].iter().any(|depth| self.encoding.starts_with(depth));
        starts || (topic.contains("depth") && (self.encoding.starts_with("mono16") || self.encoding == "png"))
    }

    /// `None` if it is compressed in another way than JPEG or PNG.
    pub fn size_px(&self) -> Option<[usize; 2]> {
        self.rows.map(|rows| [rows.width, rows.height]).or_else(|| stated_size(&self.data))
    }

    pub fn read_colour(&self, colour: &mut ColourImage) -> Result<(), String> {
        let Some(rows) = self.rows else {
            return decode_colour(&self.data, colour).map_err(|problem| problem.to_string());
        };
        match self.encoding.as_str() {
            "rgb8" => self.unpack(rows, colour, |rgb: [u8; 3]| rgb),
            "bgr8" | "8UC3" => self.unpack(rows, colour, |[b, g, r]| [r, g, b]),
            "rgba8" => self.unpack(rows, colour, |[r, g, b, _]| [r, g, b]),
            "bgra8" | "8UC4" => self.unpack(rows, colour, |[b, g, r, _]| [r, g, b]),
            "mono8" | "8UC1" => self.unpack(rows, colour, |[grey]| [grey; 3]),
            "mono16" => self.unpack(rows, colour, |grey: [u8; 2]| [grey[usize::from(!rows.is_big_endian)]; 3]),
            other => Err(format!("the encoding {} isn't read; record rgb8, bgr8, mono8 or JPEG", quoted(other))),
        }
    }

    pub fn read_depth(&self, depth: &mut DepthImage) -> Result<(), String> {
        depth.metres_per_unit = ROS_METRES_PER_UNIT;
        let (units, is_float) = (&mut depth.units, self.encoding.starts_with("32FC1"));
        match self.rows {
            Some(rows) if is_float => {
                let read = if rows.is_big_endian { f32::from_be_bytes } else { f32::from_le_bytes };
                self.unpack(rows, units, |bytes| millimetres(read(bytes)))
            }
            Some(rows) if rows.is_big_endian => self.unpack(rows, units, u16::from_be_bytes),
            Some(rows) => self.unpack(rows, units, u16::from_le_bytes),
            None if self.encoding.contains("rvl") => Err("RVL depth isn't read; record it raw or as PNG".into()),
            None => {
                let preamble =
                    self.data.first_chunk::<DEPTH_PREAMBLE_BYTES>().filter(|start| !start.starts_with(b"\x89PNG"));
                let png = &self.data[preamble.map_or(0, |preamble| preamble.len())..];
                decode_depth(png, units).map_err(|problem| problem.to_string())?;
                if let Some([_, a, b]) = preamble.filter(|_| is_float).map(|preamble| preamble.as_chunks().0) {
                    let (a, b) = (f32::from_le_bytes(*a), f32::from_le_bytes(*b));
                    let readings = units.pixels_mut().iter_mut().filter(|inverse| **inverse != 0);
                    readings.for_each(|inverse| *inverse = millimetres(a / (f32::from(*inverse) - b)));
                }
                Ok(())
            }
        }
    }

    fn unpack<const N: usize, T: Copy + Default>(
        &self,
        Rows { width, height, step, .. }: Rows,
        image: &mut Image<T>,
        convert: impl Fn([u8; N]) -> T,
    ) -> Result<(), String> {
        if width == 0 || step / N < width || self.data.len() / step < height {
            return Err(format!(
                "the image's {} bytes don't fill {width}×{height} pixels; record it again",
                self.data.len()
            ));
        }
        reshape(image, width, height).map_err(|problem| problem.to_string())?;
        for (row, stored) in image.pixels_mut().chunks_exact_mut(width).zip(self.data.chunks_exact(step)) {
            row.iter_mut().zip(stored.as_chunks().0).for_each(|(pixel, &stored)| *pixel = convert(stored));
        }
        Ok(())
    }
}

/// Zero, for no reading, where the depth is NaN, infinite or out of range.
fn millimetres(depth_m: f32) -> u16 {
    u16::try_from((depth_m * 1000.0 + 0.5) as u32).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::picture::encode_depth;

    fn raw(encoding: &str, [width, height, step]: [usize; 3], data: Vec<u8>) -> Picture<'static> {
        let rows = Some(Rows { width, height, step, is_big_endian: false });
        Picture { encoding: encoding.into(), rows, data: data.into() }
    }

    #[test]
    fn padded_rows_of_blue_first_pixels_are_unpacked() {
        let mut colour = ColourImage::default();
        raw("bgr8", [1, 2, 4], vec![1, 2, 3, 0, 4, 5, 6, 0]).read_colour(&mut colour).unwrap();
        assert_eq!(colour.pixels(), [[3, 2, 1], [6, 5, 4]]);
        assert!(raw("bgr8", [1, 2, 4], vec![0; 7]).read_colour(&mut colour).unwrap_err().contains("7 bytes"));
    }

    #[test]
    fn float_depth_that_is_no_reading_becomes_zero() {
        let metres = [1.25, f32::NAN, f32::INFINITY, -1.0, 70.0];
        let mut depth = DepthImage::default();
        raw("32FC1", [5, 1, 20], metres.map(f32::to_le_bytes).concat()).read_depth(&mut depth).unwrap();
        assert_eq!(depth.units.pixels(), [1250, 0, 0, 0, 0]);
    }

    #[test]
    fn compressed_float_depth_is_inverse() {
        let mut depth = DepthImage { units: Image::from_fn(2, 1, |x, _| [4041, 0][x]), metres_per_unit: 1.0 };
        let preamble = [0.0, 10_100.0, -1009.0].map(f32::to_le_bytes).concat();
        let data = [preamble, encode_depth(&depth, 1.0).unwrap()].concat().into();
        Picture { encoding: "32FC1; compressedDepth png".into(), rows: None, data }.read_depth(&mut depth).unwrap();
        assert_eq!(depth.units.pixels(), [2000, 0]);
    }
}
