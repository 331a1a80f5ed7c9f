//! Every threshold of the GPU's analysis, with its reason. A share is a number from 0 to 1.

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::Nanos;
use serde::Serialize;

// The verdict.

/// These shares of a device's window decide its verdict. Users can set them.
#[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
pub struct Thresholds {
    pub host_bound: f64,
    pub mixed: f64,
    /// More unexplained time than this leaves the question open.
    pub unexplained: f64,
    /// With this much host time, the unexplained time no longer matters.
    pub decisive_host: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            host_bound: 0.20,
            mixed: 0.05,
            unexplained: 0.20,
            decisive_host: 0.50,
        }
    }
}

/// A figure stands for the whole when it is more than this share of it.
pub const MAJORITY: f64 = 0.5;
/// No step of a busy server leaves the GPU idle for this long.
pub const LULL: Nanos = Nanos(250_000_000);
/// The user is told when this share of the window lies after the last step, since the verdict leaves it out.
pub const NOTABLE_TAIL: f64 = 0.1;

// Blame.

/// A range with this share of the host time, and with `WRAPPER_LAUNCH_SHARE` of the launches, lies around
/// everything and explains nothing.
pub const WRAPPER_HOST_SHARE: f64 = 0.75;
pub const WRAPPER_LAUNCH_SHARE: f64 = 0.5;
/// The tree leaves out ranges with a smaller share of both exposed and hidden time, of which there are thousands.
pub const LEAST_IN_TREE: f64 = 0.001;

// Findings.

/// Nobody acts on more findings than this.
pub const MOST_FINDINGS: usize = 5;
/// Sections get no more findings than this, which leaves room for other kinds.
pub const MOST_SECTION_FINDINGS: usize = 3;
/// A smaller share of the window is not worth anyone's day.
pub const SIGNIFICANT: f64 = 0.05;
/// A verdict that blames the host gets its reasons even when none is significant: those with this share of the
/// host time.
pub const EXPLAINS_VERDICT: f64 = 0.3;
/// A fault in the GPU's own work, or in the trace, needs this share of the window, since some is always there.
pub const NOTABLE: f64 = 0.10;
/// Pinning memory is so easy that this share of the window is worth it, provided that something is wrong at all.
pub const NOTABLE_COPIES: f64 = 0.01;
/// A smaller share of busy time in collectives is the ordinary price of using several GPUs.
pub const NOTABLE_COLLECTIVES: f64 = 0.2;
/// A finding names a runtime call that holds this share of its time, since the call then hints at the fix.
pub const NOTABLE_CALL: f64 = 0.25;

/// Tensor Cores are several times as fast, so matmuls without them are worth a change from this share of busy time.
pub const NOTABLE_FP32: f64 = 0.25;
/// A kernel dominates with about half of the busy time. Two recordings of one program differ by a few points.
pub const DOMINANT: f64 = 0.45;
/// Scaling, masking, dropout and a softmax that is written out by hand take no more kernels than this.
pub const MOST_BETWEEN_MATMULS: usize = 16;
/// Compiling even the smallest kernel takes longer than this.
pub const SHORTEST_COMPILATION: Nanos = Nanos(10_000_000);
/// No model has as many tensors of input as this, and hardly any has fewer of weights.
pub const FEWEST_WEIGHTS: usize = 16;

/// Dispatching one operator from Python takes tens of microseconds. A longer pause is some other work.
pub const DISPATCH: Nanos = Nanos(250_000);
/// Even a slow or traced host usually dispatches in less than this.
pub const SLOW_DISPATCH: Nanos = Nanos(500_000);
/// Fewer short gaps are no pattern.
pub const FEWEST_DISPATCHES: usize = 8;

// The profiler's own cost.

/// Tracing adds roughly this much to each Python call.
pub const COST_PER_FRAME: Nanos = Nanos(1_000);
/// An untraced interpreter needs at most this long between two calls.
pub const ORDINARY_PAUSE: Nanos = Nanos(2_000);
/// A function must make this many calls before a trend in its pauses means anything.
pub const FEWEST_CALLS_FOR_RAMP: usize = 200;
/// The pauses are cut into this many parts, whose medians must all rise, so that one slow stretch is no ramp.
pub const RAMP_PARTS: usize = 4;
/// The last part's pauses must be this many times the first's, which noise does not reach.
pub const RAMP_GROWTH: f64 = 2.5;

// Several devices.

/// Devices whose times differ by less than this share are tied.
pub const STRAGGLER_MARGIN: f64 = 0.02;
/// A straggler is consistent if it is last in more than this share of the rounds.
pub const CONSISTENT_STRAGGLER: f64 = 0.8;
/// A capture may end in the middle of a round, but a device with under this many percent of another's rounds did
/// different work.
pub const SHARED_ROUNDS_PERCENT: usize = 80;

// A baseline.

/// A median of fewer steps with one size of batch says less than that of all the steps of their phase.
pub const FEWEST_LIKE_STEPS: usize = 3;
/// A range has regressed if its time for each step changed by more than this share. This limit and the next are
/// TensorRT-LLM's, whose statuses the comparison uses.
pub const RANGE_REGRESSION: f64 = 0.5;
/// It has improved if the change is below this share.
pub const RANGE_IMPROVEMENT: f64 = -0.3;

// Scaling with the batch size.

/// A value follows the batch size if it grows at least as the batch size to this power.
pub const FOLLOWS_BATCH_SIZE: f64 = 0.5;
/// From this utilisation on, it is the GPU that has no room.
pub const SATURATED: f64 = 0.9;

// TensorRT-LLM's rule for host overhead. All these values are its own, so that our verdict compares with its.

/// These limits are shares of the window. Users can set them.
#[derive(Clone, Copy, Debug, Serialize, BorshSerialize, BorshDeserialize)]
pub struct OverheadThresholds {
    pub gpu_idle: f64,
    pub launch: f64,
    pub gpu_utilization: f64,
}

impl Default for OverheadThresholds {
    fn default() -> Self {
        Self {
            gpu_idle: 0.30,
            launch: 0.10,
            gpu_utilization: 0.60,
        }
    }
}

/// Generation steps should be nearly free of idle time, so these two stricter limits apply to them.
pub const GENERATION_GPU_IDLE: f64 = 0.15;
pub const GENERATION_GPU_UTILIZATION: f64 = 0.80;
/// Input preparation is a sign when the GPU is idle for this share of it.
pub const PREPARATION_EXPOSED: f64 = 0.50;
/// It is a sign when that idle time is this share of the window.
pub const PREPARATION_IMPACT: f64 = 0.05;
/// It is a sign when that idle time is this share of all idle time.
pub const PREPARATION_SHARE_OF_IDLE: f64 = 0.50;
/// With this share of busy time in collectives, idle time may be waiting for other ranks.
pub const COLLECTIVES_CAVEAT: f64 = 0.20;
/// It takes this many signs to say that the host is the bottleneck.
pub const SIGNS_FOR_HOST_OVERHEAD: usize = 2;

/// Ranks stay within a collective or two of each other, so their captures differ by at most this many.
pub const MOST_CUT_COLLECTIVES: usize = 8;
