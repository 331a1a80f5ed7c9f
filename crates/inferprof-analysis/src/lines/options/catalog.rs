//! The remedies for each pattern. The shares are rules of thumb; `inferprof optimize` measures.

use super::remedy::Risk::{High, Low, Medium};
use super::remedy::{Remedy, remedy};
use crate::lines::pattern::Pattern;

pub fn remedies(pattern: Pattern) -> &'static [Remedy] {
    match pattern {
        Pattern::Waits => WAITS,
        Pattern::ItemPerElement => ITEM_PER_ELEMENT,
        Pattern::ReadsBack => READS_BACK,
        Pattern::Future => FUTURE,
        Pattern::Blocked => BLOCKED,
        Pattern::Chain => CHAIN,
        Pattern::GraphBreak => GRAPH_BREAK,
        Pattern::Allocates => ALLOCATES,
        Pattern::Grows => GROWS,
        Pattern::Copies => COPIES,
        Pattern::Invariant => INVARIANT,
        Pattern::PerLayer => PER_LAYER,
        Pattern::Loop => LOOP,
        Pattern::AppendLoop => APPEND_LOOP,
        Pattern::OnePass => ONE_PASS,
        Pattern::TensorPerItem => TENSOR_PER_ITEM,
        Pattern::Rewalks => REWALKS,
        Pattern::Unused => UNUSED,
        Pattern::Log => LOG,
        Pattern::Membership => MEMBERSHIP,
        Pattern::Scans => SCANS,
        Pattern::LookUp => LOOK_UP,
        Pattern::SmallCalls => SMALL_CALLS,
        Pattern::Collective => COLLECTIVE,
        Pattern::ThreadWait => THREAD_WAIT,
        Pattern::Serializes => SERIALIZES,
        Pattern::Collects => COLLECTS,
        Pattern::TensorWork => TENSOR_WORK,
        Pattern::Work => WORK,
        Pattern::Boundary => BOUNDARY,
        Pattern::Enum => ENUM,
        Pattern::Sleeps => SLEEPS,
        Pattern::UntimedCall => UNTIMED_CALL,
        Pattern::Unknown => UNKNOWN,
    }
}

const WAITS: &[Remedy] = &[
    remedy(High, 0.0, "Read the result one step later, so that the host prepares the next step meanwhile"),
    remedy(High, 0.0, "Speed up the GPU work that comes before this line; inferprof analyze shows it"),
];
const ITEM_PER_ELEMENT: &[Remedy] = &[
    remedy(Low, 0.9, "Read all elements with one .tolist() before the loop").with_rewrite("tolist"),
    remedy(Medium, 0.9, "Keep the values on the device, and do the loop's work with tensor operations"),
];
const READS_BACK: &[Remedy] = &[
    remedy(Low, 0.6, "Read the value once for each step, and pass it on as a plain number"),
    remedy(Medium, 0.8, "Keep a copy on the host, updated where the tensor is"),
    remedy(High, 0.5, "Copy to pinned memory with non_blocking=True, and read it later"),
];
const FUTURE: &[Remedy] = &[
    remedy(Medium, 0.3, "Submit the work earlier, and collect the result after other work"),
    remedy(Low, 0.0, "Time the function that the future runs, with --lines"),
];
const CHAIN: &[Remedy] = &[
    remedy(Low, 0.5, "Merge the views and casts into one, or prepare the layout once"),
    remedy(Medium, 0.8, "Put the chain and its consumer into one custom operator or compiled region"),
];
const GRAPH_BREAK: &[Remedy] = &[
    remedy(Medium, 0.7, "Work the value out before the graph, and pass it in"),
    remedy(Medium, 0.6, "Pad to a fixed shape, so that the operation can be captured too"),
];
const ALLOCATES: &[Remedy] = &[
    remedy(Medium, 0.5, "Allocate once, and fill the same buffer each time"),
    remedy(Low, 0.4, "Make one tensor for the whole batch, from one list"),
];
const GROWS: &[Remedy] = &[
    remedy(Medium, 0.7, "Allocate the full length once, and write each new part into its slice"),
    remedy(Medium, 0.5, "Collect the parts in a list, and join them once"),
];
const COPIES: &[Remedy] = &[
    remedy(Medium, 0.8, "Copy only the parts that are changed afterwards"),
    remedy(Medium, 0.95, "Share the object, if nothing changes it"),
];
const INVARIANT: &[Remedy] = &[
    remedy(Low, 0.9, "Work it out once, before the loop").with_rewrite("hoist"),
    remedy(Medium, 0.95, "Cache it across calls, and renew it when its inputs change"),
];
const PER_LAYER: &[Remedy] = &[
    remedy(Low, 0.9, "Work it out once in __init__, or when the settings change"),
    remedy(Medium, 0.8, "Work it out once for each step, and pass it to the layers"),
];
const LOOP: &[Remedy] = &[
    remedy(Medium, 0.8, "Do it for all items at once, with NumPy or torch"),
    remedy(Medium, 0.6, "Keep the result between steps, and update only the items that changed"),
    remedy(Low, 0.2, "Move what does not depend on the item out of the loop").with_rewrite("hoist"),
];
const APPEND_LOOP: &[Remedy] = &[
    remedy(Low, 0.35, "Use a comprehension in place of the loop of appends").with_rewrite("comprehension"),
    remedy(Medium, 0.5, "Keep the list between steps, and update only the items that changed"),
];
const ONE_PASS: &[Remedy] = &[
    remedy(Low, 0.3, "Drop the loop, and keep its body").with_rewrite("one_pass"),
    remedy(Medium, 0.3, "Add a direct path for a single item"),
];
const TENSOR_PER_ITEM: &[Remedy] = &[
    remedy(Medium, 0.85, "Run one operation on the whole batch in place of one for each item"),
    remedy(Low, 0.4, "Work on plain lists in the loop, and make one tensor afterwards"),
];
const REWALKS: &[Remedy] = &[
    remedy(Low, 0.3, "Collect everything in one pass"),
    remedy(Medium, 0.45, "Keep the derived lists between steps, and update what changed"),
];
const UNUSED: &[Remedy] = &[
    remedy(Low, 0.9, "Build it only in the branch that uses it"),
    remedy(Medium, 0.8, "Pass a function that builds it on demand"),
];
const LOG: &[Remedy] = &[
    remedy(Low, 0.9, "Guard it with logger.isEnabledFor(logging.DEBUG)"),
    remedy(Low, 0.5, "Pass the values as arguments, so that the logger formats them only when needed"),
];
const MEMBERSHIP: &[Remedy] = &[
    remedy(Low, 0.85, "Make a set of it before the loop, and search that").with_rewrite("set"),
    remedy(Medium, 0.95, "Keep it as a set or a dict in the first place"),
];
const SCANS: &[Remedy] = &[
    remedy(Medium, 0.85, "Keep a dict from item to position, or a Counter"),
    remedy(Low, 0.4, "Use a deque where items leave at the front"),
];
const LOOK_UP: &[Remedy] = &[
    remedy(Low, 0.3, "Look it up once, into a local variable").with_rewrite("hoist"),
    remedy(High, 0.5, "Store the fields in parallel lists or arrays"),
];
const SMALL_CALLS: &[Remedy] = &[
    remedy(Low, 0.5, "Inline the function, or call it once for all items"),
    remedy(Medium, 0.5, "Cache the result where the arguments repeat"),
];
const COLLECTIVE: &[Remedy] = &[
    remedy(Medium, 0.4, "Join several small collectives into one"),
    remedy(High, 0.4, "Start it with async_op=True, and wait where the result is needed"),
    remedy(Low, 0.0, "See whether one rank is late; inferprof analyze names a straggler"),
];
const THREAD_WAIT: &[Remedy] = &[
    remedy(Medium, 0.3, "Hand work over in batches, and hold locks for less"),
    remedy(High, 0.4, "Move the other thread's Python work to a process"),
    remedy(Low, 0.0, "If it only waits for requests, leave it: that time is idle"),
];
const SERIALIZES: &[Remedy] = &[
    remedy(Low, 0.6, "Use a faster codec, such as orjson or msgspec"),
    remedy(Medium, 0.5, "Convert only what changed, or once for each batch"),
    remedy(High, 0.8, "Convert in another process, off the step's path"),
];
const COLLECTS: &[Remedy] = &[
    remedy(Low, 0.8, "Call gc.freeze() after start-up, so that a collection skips the model"),
    remedy(Medium, 0.8, "Collect less often, or only between requests"),
];
const TENSOR_WORK: &[Remedy] = &[
    remedy(High, 0.7, "Start fewer operations, with torch.compile or a CUDA graph").of_dispatch(),
    remedy(High, 0.0, "Use larger batches; inferprof analyze --scaling measures the gain"),
    remedy(High, 0.2, "Use a smaller data type or a faster kernel"),
];
const WORK: &[Remedy] = &[
    remedy(High, 0.3, "Do it on less data, or less often"),
    remedy(High, 0.5, "Use a better algorithm, or native code"),
];
const BOUNDARY: &[Remedy] = &[
    remedy(Low, 0.5, "Read each attribute once, into a local variable"),
    remedy(High, 0.8, "Fetch the fields of all objects in one native call"),
];
const ENUM: &[Remedy] = &[
    remedy(Low, 0.85, "Look the member up in a dict that is made once"),
    remedy(Medium, 0.9, "Compare the plain value, and make the member only in the rare case"),
];
const SLEEPS: &[Remedy] = &[
    remedy(Medium, 0.5, "Wait for the event itself in place of polling"),
    remedy(Medium, 0.5, "Sleep for less, if nothing needs the pause"),
];
const BLOCKED: &[Remedy] = &[
    remedy(Low, 0.0, "If it only waits for requests, leave it: that time is idle"),
    remedy(Medium, 0.0, "Otherwise profile what it waits for, or do other work meanwhile"),
];
const UNTIMED_CALL: &[Remedy] = &[
    remedy(Low, 0.0, "Time the callee's lines, by naming it to run --lines or to drill"),
    remedy(Medium, 0.0, "Call it less often, or cache its result"),
];
const UNKNOWN: &[Remedy] = &[
    remedy(Low, 0.0, "Split the line, to see which part is slow"),
    remedy(Medium, 0.0, "Run it less often"),
];
