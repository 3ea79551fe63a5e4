//! How a clip is cut into shots, and which of them the classes are learnt from.

/// The frames of one clip that are learnt from. A clip no longer than this is one shot.
const MAX_CLIP_FRAMES: usize = 96;
/// The frames of all clips that are learnt from, though every clip gets one shot.
const MAX_GROUP_FRAMES: usize = 384;
/// Flow needs consecutive frames, so a long clip is sampled in runs of about half a second.
const SHOT_FRAMES: usize = 16;

/// The shots of one clip.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    frames: usize,
    shots: usize,
    samples: usize,
}

impl Plan {
    /// For a clip of `frames` frames, which is one of `clips`.
    pub fn new(frames: usize, clips: usize) -> Self {
        let (frames, allowed) = (frames.max(1), (MAX_GROUP_FRAMES / clips.max(1)).clamp(SHOT_FRAMES, MAX_CLIP_FRAMES));
        let shots = if frames <= allowed { 1 } else { frames.div_ceil(SHOT_FRAMES) };
        Self { frames, shots, samples: shots.min(allowed / SHOT_FRAMES) }
    }

    /// How many shots the clip has.
    pub fn shots(&self) -> usize {
        self.shots
    }

    /// The number of frames in a shot. It goes on past the last, for a clip that is longer than it said.
    pub fn length(&self, shot: usize) -> usize {
        (shot + 1) * self.frames / self.shots - shot * self.frames / self.shots
    }

    /// Whether a shot is learnt from. The first is, and the others are spread evenly to the last.
    pub fn is_sampled(&self, shot: usize) -> bool {
        (0..self.samples).any(|sample| sample * (self.shots - 1) / (self.samples - 1).max(1) == shot)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_shots_cover_the_clip_and_the_sample_is_bounded(frames in 1..3000usize, clips in 1..40usize) {
            let plan = Plan::new(frames, clips);
            prop_assert_eq!((0..plan.shots).map(|shot| plan.length(shot)).sum::<usize>(), frames);
            prop_assert!((0..plan.shots).all(|shot| plan.length(shot) >= frames.min(SHOT_FRAMES / 2)));
            let sampled: usize = (0..plan.shots).filter(|&shot| plan.is_sampled(shot)).map(|shot| plan.length(shot)).sum();
            prop_assert!(plan.is_sampled(0) && sampled <= MAX_CLIP_FRAMES.min((MAX_GROUP_FRAMES / clips).max(SHOT_FRAMES)));
        }
    }
}
