//! An IMU's log, read as the frames need it, so that it may be of any length.

use std::path::Path;

use super::lists::{check_order, stamp_in_nanos};
use crate::formats::Error;
use crate::formats::error::quoted;
use crate::formats::file::MEGABYTE;
use crate::formats::table::{Row, Rows, Table, heading_words};
use crate::geometry::{Rotation, Vector};
use crate::sensor::{Frame, ImuSample, Stamp};

/// Eight hours at 800 Hz, with every digit.
const MAX_IMU_LOG_BYTES: u64 = 4000 * MEGABYTE;
/// In rad/s or m/s²: far beyond any IMU's range, and far from overflow.
const MAX_READING: f64 = 1e4;

/// EuRoC's columns: nanoseconds, three turn rates and three accelerations. A header may reorder them.
pub(super) struct ImuLog {
    rows: Rows<'static>,
    columns: [usize; 7],
    width: usize,
    camera_from_imu: Rotation,
    /// The first sample that no frame has taken.
    next: Option<ImuSample>,
}

impl ImuLog {
    /// The log and its first and last stamp, or `None` if it is empty. Every row is checked now, so that no run
    /// fails part way, and no stamp from the future holds back the samples after it.
    pub fn open(path: &Path, camera_from_imu: Rotation) -> Result<Option<(Self, [Stamp; 2])>, Error> {
        let (Some(mut trial), mut span) = (Self::start(path, camera_from_imu)?, None) else { return Ok(None) };
        while let Some(sample) = trial.advance()? {
            span.get_or_insert([sample.stamp; 2])[1] = sample.stamp;
        }
        Ok(Self::start(path, camera_from_imu)?.zip(span))
    }

    fn start(path: &Path, camera_from_imu: Rotation) -> Result<Option<Self>, Error> {
        let table = Table::open(path, MAX_IMU_LOG_BYTES)?;
        if table.is_empty() {
            return Ok(None);
        }
        let is_first = |row: &Row| imu_columns(row).is_some() || (0..7).all(|column| row.is_numeric(column));
        let expected = "has no line of seven numbers: nanoseconds, then x, y and z in rad/s, then x, y and z in m/s²";
        let first = table.find(is_first).ok_or_else(|| Error::new(path, expected))?;
        let (mut rows, headed) = (table.rows_from(&first), imu_columns(&first));
        if let Some(columns) = headed {
            check_imu_units(&first, columns)?;
            rows.next().transpose()?;
        }
        let columns = headed.unwrap_or([0, 1, 2, 3, 4, 5, 6]);
        let mut log = Self { rows, columns, width: first.cells().count(), camera_from_imu, next: None };
        log.advance()?;
        Ok(Some(log))
    }

    /// Gives `frame` the samples up to its stamp.
    pub fn fill(&mut self, frame: &mut Frame) -> Result<(), Error> {
        while self.next.is_some_and(|next| next.stamp <= frame.stamp) {
            self.advance()?.into_iter().for_each(|sample| add_imu_sample(frame, sample));
        }
        Ok(())
    }

    /// Takes the next sample, and reads the one after it.
    fn advance(&mut self) -> Result<Option<ImuSample>, Error> {
        let row = self.rows.find(|row| !row.as_ref().is_ok_and(Row::is_comment)).transpose()?;
        let after = row.map(|row| self.parse(&row)).transpose()?;
        Ok(std::mem::replace(&mut self.next, after))
    }

    fn parse(&self, row: &Row) -> Result<ImuSample, Error> {
        row.check_width(self.width)?;
        let stamp = stamp_in_nanos(row, self.columns[0])?;
        // Drivers that stamp on arrival give a batch of samples one stamp.
        check_order(row, self.next.map(|before| before.stamp).filter(|&before| before != stamp), stamp)?;
        let vector = |at: &[usize]| Ok(Vector::new(row.number(at[0])?, row.number(at[1])?, row.number(at[2])?));
        let (turn_rate_rad_s, specific_force_m_s2) = (vector(&self.columns[1..4])?, vector(&self.columns[4..])?);
        imu_sample(stamp, &self.camera_from_imu, turn_rate_rad_s, specific_force_m_s2).map_err(|why| row.error(why))
    }
}

/// A recorded reading in the camera's frame, if an IMU could have given it.
pub fn imu_sample(
    stamp: Stamp,
    camera_from_imu: &Rotation,
    turn_rate_rad_s: Vector,
    specific_force_m_s2: Vector,
) -> Result<ImuSample, String> {
    if let Some(wild) =
        turn_rate_rad_s.iter().chain(&specific_force_m_s2).find(|it| !(0.0..MAX_READING).contains(&it.abs()))
    {
        return Err(format!("a reading is {wild:e}, which no IMU gives; check its driver, and use rad/s and m/s²"));
    }
    Ok(ImuSample {
        stamp,
        turn_rate_rad_s: camera_from_imu * turn_rate_rad_s,
        specific_force_m_s2: camera_from_imu * specific_force_m_s2,
    })
}

/// A frame keeps the newest samples that fit.
pub fn add_imu_sample(frame: &mut Frame, sample: ImuSample) {
    if frame.imu.is_full() {
        frame.imu.remove(0);
    }
    frame.imu.extend([sample]);
}

/// Where a header puts the stamp, the turn rates (`w_x`, `w_RS_S_x`, `gyro_x`) and the accelerations.
fn imu_columns(header: &Row) -> Option<[usize; 7]> {
    let name = |cell: &str| heading_words(cell.split(['[', '(']).next().unwrap_or(cell)).concat();
    let names: Vec<String> = header.cells().map(name).collect();
    let mut columns = [names.iter().position(|name| name.starts_with("time"))?; 7];
    for (index, axis) in "xyzxyz".chars().enumerate() {
        let starts: &[&str] =
            if index < 3 { &["w", "g", "omega", "angular"] } else { &["acc", "ars", "alpha", "linear"] };
        let is_it = |name: &String| {
            name.strip_suffix(axis)
                .is_some_and(|stem| (index >= 3 && stem == "a") || starts.iter().any(|start| stem.starts_with(start)))
        };
        columns[index + 1] = names.iter().position(is_it)?;
    }
    Some(columns)
}

/// Degrees for radians would turn the gyro's help into harm, and nothing later could tell.
fn check_imu_units(header: &Row, columns: [usize; 7]) -> Result<(), Error> {
    columns.into_iter().try_for_each(|column| header.exact_text(column).map(drop))?;
    let is_foreign = |cell: &&str| {
        let words = heading_words(cell);
        cell.contains('°') || words.iter().skip(1).any(|word| ["deg", "dps", "g", "mg"].contains(&word.as_str()))
    };
    match columns.map(|column| header.text(column)).into_iter().find(is_foreign) {
        Some(cell) => Err(header.error(format_args!("{} is in another unit; use ns, rad/s and m/s²", quoted(cell)))),
        None => Ok(()),
    }
}
