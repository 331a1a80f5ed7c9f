//! The limits that the gate depends on, with the reason for each. The user chooses the regression threshold.

/// This is the chance, over all figures together, that an unchanged one counts as changed.
pub const FALSE_ALARMS: f64 = 0.01;
/// The main figure has this share of that chance to itself, since most real slowdowns show in it. It is the step time at
/// equal load, or else the mean of the main section.
pub const SHARE_OF_MAIN_FIGURE: f64 = 0.5;
/// This is the chance that a figure which is worse by just the threshold counts as unchanged.
pub const FALSE_PASSES: f64 = 0.05;
/// The last of several looks uses this share of those chances, and an earlier one that times its share of the runs, to
/// this power. An early look then decides only what is plain, and a noisy machine keeps most of the chance for the end.
/// Simulated over 16 looks, all of them together use about the whole chance.
pub const SHARE_OF_LAST_LOOK: f64 = 0.6;
pub const STEEPNESS_OF_LOOKS: i32 = 3;
/// Nobody makes more runs than this, so a figure that would need them is said to lie at the threshold.
pub const MOST_RUNS_PROMISED: usize = 500;

/// A section with a smaller share of the time is minor: even a large change in it costs little.
pub const NOTABLE_SHARE: f64 = 0.05;
/// A section with this many calls in a run is a part of the program's steady work, and not of its start-up.
pub const FEWEST_CALLS_OF_STEADY_WORK: f64 = 10.0;
/// A section with a larger share of the time is what its run is about, however few its calls are.
pub const MOST_OF_THE_TIME: f64 = 0.5;
/// A long start-up must not make the steady work minor. But work with less than this share of the time is, anyway.
pub const LEAST_SHARE_OF_STEADY_WORK: f64 = 0.01;
/// A noisy part holds up a pass if it could cost the whole this share of the threshold. The whole is judged too, so
/// many small parts cannot add up unseen.
pub const NOTABLE_STAKE: f64 = 0.5;
/// With fewer samples in a run, its P99 is just its largest or second largest sample.
pub const FEWEST_SAMPLES_FOR_P99: usize = 200;
/// A count of calls that grows by this factor earns a warning, since it may explain a longer run.
pub const NOTABLE_GROWTH: f64 = 1.5;
/// A child explains its parent's change when it has more than this share of the change, which is most of it.
pub const EXPLAINING_SHARE: f64 = 0.5;

/// Failures that are more frequent by this many standard deviations are so by more than chance.
pub const NOTABLE_RISE_OF_FAILURES: f64 = 3.0;
/// Work of which a larger share fails was not done, even if the baseline did no better.
pub const MOST_FAILURES: f64 = 0.5;

/// Loads that agree in this many binary digits are equal. They are then within 6% of each other.
pub const LOAD_DIGITS: u32 = 5;
/// The loads that both sides have must hold this share of the time in each side's steps, to stand for them.
pub const LEAST_COMMON_LOAD: f64 = 0.5;
/// When the load alone changes a step's time by this share of the threshold, it could decide a section's status.
pub const NOTABLE_SHIFT_OF_LOAD: f64 = 0.5;

/// A time window is divided into this many parts, which is the number of runs that the manual asks for.
pub const PARTS_OF_WINDOW: usize = 5;
/// With fewer sections and steps, a part's figures would be mostly chance, so a short window gets fewer parts.
pub const FEWEST_EVENTS_IN_PART: usize = 20;

/// A figure is taken to vary this much between runs, where there are too few runs to tell.
pub const ASSUMED_SPREAD: f64 = 0.03;
/// Runs that agree more closely do so by luck, so the spread is never taken to be smaller.
pub const LEAST_SPREAD: f64 = 0.005;
/// A side with one run leaves only the assumed spread. It is treated as known, with this many degrees of freedom.
pub const FREEDOM_OF_SINGLE_RUN: f64 = 30.0;
/// This many runs of one side show a spread that can stand for a single run of the other.
pub const FEWEST_RUNS_FOR_SPREAD: usize = 5;
/// Beside a measured variance, the assumed spread counts for only this many degrees of freedom.
pub const FREEDOM_OF_ASSUMED_SPREAD: f64 = 2.0;
/// The variance that is typical of all sections was measured, so it counts for more degrees of freedom.
pub const FREEDOM_OF_TYPICAL_VARIANCE: f64 = 6.0;
/// With fewer figures, no variance can be called typical of them.
pub const FEWEST_FOR_TYPICAL_VARIANCE: usize = 5;

/// Fewer samples say nothing of their own spread.
pub const FEWEST_SAMPLES_FOR_SPREAD: usize = 3;
/// Their relative error is then taken to be this, which is that of a single timing.
pub const ERROR_OF_SINGLE_TIMING: f64 = 0.15;
