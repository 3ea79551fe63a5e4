//! Walking from a pixel to its neighbours.

/// A column and a row.
pub type Spot = [usize; 2];

/// The spots `reach` away to the left, right, top and bottom. Those before the first row or column wrap round to
/// coordinates that no image has.
#[inline]
pub fn around([x, y]: Spot, reach: usize) -> [Spot; 4] {
    [[x.wrapping_sub(reach), y], [x + reach, y], [x, y.wrapping_sub(reach)], [x, y + reach]]
}

/// Adds to `spots` every spot that a chain of neighbours leads to. `claim(from, to)` must refuse a spot it has taken.
pub fn flood(spots: &mut Vec<Spot>, mut claim: impl FnMut(Spot, Spot) -> bool) {
    let mut next = 0;
    while let Some(&from) = spots.get(next) {
        for to in around(from, 1) {
            if claim(from, to) {
                spots.push(to);
            }
        }
        next += 1;
    }
}
