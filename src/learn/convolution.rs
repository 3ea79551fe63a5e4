//! A convolution and its two gradients. Each is a matrix product read straight from the tensors, and
//! all three share one inner step: four rows of sixteen sums that stay in vector registers.

use std::array::from_fn;

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

use super::Tensor;

/// Every layer's outputs are a multiple of this: two AVX2 registers, or four of NEON's.
pub const LANES: usize = 16;
/// Enough independent sums to hide a multiply-add's latency, and few enough to fit the registers.
const ROWS: usize = 4;
/// Products taken in one turn of the inner loop. NEON then loads its factors in pairs.
const RUN: usize = 4;

type Lanes = [f32; LANES];

/// A convolution's shape. Its parameters are the weights, as `[outputs / LANES][taps][LANES]`, and
/// then the biases.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Convolution {
    /// The window's side: 1 or 3, or 4 at a stride of 2.
    pub side: usize,
    /// How many input cells lie between two windows.
    pub stride: usize,
    /// Channels in.
    pub inputs: usize,
    /// Channels out.
    pub outputs: usize,
}

impl Convolution {
    /// How many input values one output depends on.
    pub fn taps(&self) -> usize {
        self.side * self.side * self.inputs
    }

    /// The weights without the biases.
    pub fn weight_count(&self) -> usize {
        self.taps() * self.outputs
    }

    /// The weights and the biases.
    pub fn parameter_count(&self) -> usize {
        self.weight_count() + self.outputs
    }

    /// Where the weight from `tap` to `output` lies among the parameters.
    #[inline]
    pub fn weight_index(&self, tap: usize, output: usize) -> usize {
        (output / LANES * self.taps() + tap) * LANES + output % LANES
    }

    /// Appends the weights as `[taps / LANES][outputs][LANES]`, which [`add_input_gradient`] reads.
    pub fn transpose(&self, parameters: &[f32], transposed: &mut Vec<f32>) {
        for first in (0..self.taps()).step_by(LANES) {
            for output in 0..self.outputs {
                transposed.extend((first..first + LANES).map(|tap| parameters[self.weight_index(tap, output)]));
            }
        }
    }

    /// Where the window of the output cell at `x`, `y` starts in `input`.
    #[inline(always)]
    fn window(&self, input: &Tensor, x: usize, y: usize) -> usize {
        let padding = (self.side - 1) / 2;
        input.offset(x * self.stride, y * self.stride) - padding * (input.pitch() + self.inputs)
    }
}

/// The sums that are being built.
struct Tile<S: Simd>([f32x16<S>; ROWS]);

impl<S: Simd> Tile<S> {
    /// Adds the outer product of a column and a row.
    #[inline(always)]
    fn add(&mut self, simd: S, column: [f32; ROWS], row: &Lanes) {
        let row = f32x16::load_array_ref(simd, row);
        for (sum, value) in self.0.iter_mut().zip(column) {
            *sum = row.mul_add(f32x16::splat(simd, value), *sum);
        }
    }

    /// Adds the product of two matrices: `right`, and rows of `values` that lie `step` apart. The rows' length must be a
    /// multiple of [`RUN`].
    #[inline(always)]
    fn add_product(&mut self, simd: S, values: &[f32], step: usize, right: &[Lanes]) {
        let right = right.as_chunks::<RUN>().0;
        let run = |row: usize| &values[row * step..].as_chunks::<RUN>().0[..right.len()];
        let (a, b, c, d) = (run(0), run(1), run(2), run(3));
        for n in 0..right.len() {
            for k in 0..RUN {
                self.add(simd, [a[n][k], b[n][k], c[n][k], d[n][k]], &right[n][k]);
            }
        }
    }

    /// Adds the sums to rows of `values` that lie `step` apart.
    #[inline(always)]
    fn add_to(self, simd: S, values: &mut [f32], step: usize) {
        for (row, sum) in self.0.into_iter().enumerate() {
            let place = &mut values[row * step..][..LANES];
            (f32x16::from_slice(simd, place) + sum).store_slice(place);
        }
    }
}

/// Convolves `input` and raises the results to at least `floor`. The output must be four cells wide or more.
#[simd]
pub fn convolve<S: Simd>(
    simd: S,
    shape: Convolution,
    parameters: &[f32],
    floor: f32,
    input: &Tensor,
    output: &mut Tensor,
) {
    output.reshape(input.width() / shape.stride, input.height() / shape.stride, shape.outputs);
    let (weights, biases) = parameters.as_chunks::<LANES>().0.split_at(shape.weight_count() / LANES);
    let (run, step, pitch, width) =
        (shape.side * shape.inputs, shape.stride * shape.inputs, input.pitch(), output.width());
    for y in 0..output.height() {
        let row = output.row_mut(y);
        for (block, bias) in biases.iter().enumerate() {
            // The last tile overlaps its neighbour rather than needing a kernel of its own.
            for x in (0..width.div_ceil(ROWS)).map(|tile| (tile * ROWS).min(width - ROWS)) {
                let mut tile = Tile([f32x16::load_array_ref(simd, bias); ROWS]);
                let window = shape.window(input, x, y);
                for line in 0..shape.side {
                    let weights = &weights[(block * shape.side + line) * run..][..run];
                    tile.add_product(simd, &input.values[window + line * pitch..], step, weights);
                }
                for (n, sum) in tile.0.into_iter().enumerate() {
                    sum.max(floor).store_slice(&mut row[(x + n) * shape.outputs + block * LANES..][..LANES]);
                }
            }
        }
    }
}

/// Adds what the output's gradient means for the input. The output's width must be a multiple of
/// four, and the inputs a multiple of [`LANES`].
#[simd]
pub fn add_input_gradient<S: Simd>(
    simd: S,
    shape: Convolution,
    transposed: &[f32],
    by_output: &Tensor,
    by_input: &mut Tensor,
) {
    let transposed = transposed.as_chunks::<LANES>().0;
    let (blocks, step, pitch) = (shape.side * shape.inputs / LANES, shape.stride * shape.inputs, by_input.pitch());
    for y in 0..by_output.height() {
        for x in (0..by_output.width()).step_by(ROWS) {
            let (cells, window) = (&by_output.values[by_output.offset(x, y)..], shape.window(by_input, x, y));
            for line in 0..shape.side {
                for block in 0..blocks {
                    let mut tile = Tile([f32x16::splat(simd, 0.0); ROWS]);
                    let weights = &transposed[(line * blocks + block) * shape.outputs..][..shape.outputs];
                    tile.add_product(simd, cells, shape.outputs, weights);
                    tile.add_to(simd, &mut by_input.values[window + line * pitch + block * LANES..], step);
                }
            }
        }
    }
}

/// Adds what the output's gradient means for the parameters. A line of the window must hold a
/// multiple of four values. `packed` is working space.
#[simd]
pub fn add_parameter_gradient<S: Simd>(
    simd: S,
    shape: Convolution,
    input: &Tensor,
    by_output: &Tensor,
    packed: &mut Vec<Lanes>,
    by_parameter: &mut [f32],
) {
    let (by_weight, by_bias) = by_parameter.split_at_mut(shape.weight_count());
    let (run, step, width) = (shape.side * shape.inputs, shape.stride * shape.inputs, by_output.width());
    for (block, by_bias) in by_bias.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        packed.clear();
        for y in 0..by_output.height() {
            packed.extend(by_output.row(y).as_chunks::<LANES>().0[block..].iter().step_by(shape.outputs / LANES));
        }
        let mut sum = f32x16::load_array_ref(simd, by_bias);
        for cell in packed.iter() {
            sum += f32x16::load_array_ref(simd, cell);
        }
        sum.store_array(by_bias);
        for tap in (0..shape.taps()).step_by(ROWS) {
            let mut tile = Tile([f32x16::splat(simd, 0.0); ROWS]);
            let mut start = shape.window(input, 0, 0) + tap / run * input.pitch() + tap % run;
            for cells in packed.chunks_exact(width) {
                let values = &input.values[start..];
                for (x, cell) in cells.iter().enumerate() {
                    let column = &values[x * step..x * step + ROWS];
                    tile.add(simd, from_fn(|n| column[n]), cell);
                }
                start += shape.stride * input.pitch();
            }
            tile.add_to(simd, &mut by_weight[shape.weight_index(tap, block * LANES)..], LANES);
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg32;

    use super::*;

    /// Each multiplication of a convolution, as the places of its input, its weight and its output.
    fn terms(shape: Convolution, input: &Tensor, output: &Tensor) -> Vec<[usize; 3]> {
        let mut terms = Vec::new();
        for (x, y) in (0..output.height()).flat_map(|y| (0..output.width()).map(move |x| (x, y))) {
            for tap in 0..shape.taps() {
                let (place, channel) = (tap / shape.inputs, tap % shape.inputs);
                let [column, row] = [(x, place % shape.side), (y, place / shape.side)]
                    .map(|(cell, within)| (cell * shape.stride + within).wrapping_sub((shape.side - 1) / 2));
                if column < input.width() && row < input.height() {
                    let (from, to) = (input.offset(column, row) + channel, output.offset(x, y));
                    terms.extend((0..shape.outputs).map(|n| [from, shape.weight_index(tap, n), to + n]));
                }
            }
        }
        terms
    }

    fn assert_close(vector: &[f32], plain: &[f32]) {
        assert!(vector.iter().zip(plain).all(|(a, b)| (a - b).abs() < 1e-3), "{vector:?} isn't {plain:?}");
    }

    fn check(level: Level, shape: Convolution, [width, height]: [usize; 2], random: &mut Pcg32) {
        let parameters: Vec<f32> = (0..shape.parameter_count()).map(|_| random.random_range(-1.0..1.0)).collect();
        let input = Tensor::random(width * shape.stride, height * shape.stride, shape.inputs, random);
        let by_output = Tensor::random(width, height, shape.outputs, random);
        let [mut plain, mut plain_by_input, mut output, mut by_input] = Default::default();
        Tensor::zero_like(&mut plain, &by_output);
        Tensor::zero_like(&mut plain_by_input, &input);
        let mut plain_by_parameter = vec![0.0; parameters.len()];
        for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
            plain.cell_mut(x, y).copy_from_slice(&parameters[shape.weight_count()..]);
            plain_by_parameter[shape.weight_count()..]
                .iter_mut()
                .zip(by_output.cell(x, y))
                .for_each(|(sum, by)| *sum += by);
        }
        for [from, weight, to] in terms(shape, &input, &by_output) {
            plain.values[to] += input.values[from] * parameters[weight];
            plain_by_input.values[from] += by_output.values[to] * parameters[weight];
            plain_by_parameter[weight] += by_output.values[to] * input.values[from];
        }

        plain.values.iter_mut().for_each(|value| *value = value.max(-0.5));
        dispatch!(level, simd => convolve(simd, shape, &parameters, -0.5, &input, &mut output));
        assert_close(&output.values, &plain.values);

        let mut by_parameter = vec![0.0; parameters.len()];
        dispatch!(level, simd => add_parameter_gradient(simd, shape, &input, &by_output, &mut Vec::new(), &mut by_parameter));
        assert_close(&by_parameter, &plain_by_parameter);

        if width.is_multiple_of(ROWS) && shape.inputs.is_multiple_of(LANES) {
            let mut transposed = Vec::new();
            shape.transpose(&parameters, &mut transposed);
            Tensor::zero_like(&mut by_input, &input);
            dispatch!(level, simd => add_input_gradient(simd, shape, &transposed, &by_output, &mut by_input));
            (0..input.height()).for_each(|y| assert_close(by_input.row(y), plain_by_input.row(y)));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(48))]
        #[test]
        fn the_kernels_agree_with_plain_loops(
            (side, stride, inputs) in prop::sample::select(&[(4, 2, 3), (3, 2, 16), (3, 1, 32), (1, 1, 16)]),
            blocks in 1..3usize,
            width in prop::sample::select(&[4, 7, 8]),
            height in 1..4usize,
            seed: u64,
        ) {
            let shape = Convolution { side, stride, inputs, outputs: blocks * LANES };
            for level in [Level::new(), Level::baseline()] {
                check(level, shape, [width, height], &mut Pcg32::seed_from_u64(seed));
            }
        }
    }
}
