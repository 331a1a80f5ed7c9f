//! The tables that show what the main device waited for, and what it ran.

use inferprof_analysis::gpu::{Analysis, Balance, Headline, OperatorEfficiency, TreeRow};
use inferprof_profile::{Evidence, Nanos};

use super::answer::scope;
use crate::document::{Document, Table, Target};
use crate::escape::shorten;
use crate::units::{bytes, count, counted, length, percent, three_digits};

/// The tables of gaps and of kernels have this many rows.
const LISTED: usize = 5;
/// As many causes are named as the HTML page has cards.
const CAUSES_NAMED: usize = 3;
const TREE_ROWS: usize = 24;
/// A range with a smaller share gets no row in the tree.
const LEAST_TREE_SHARE: f64 = 0.01;
/// Hidden time costs nothing, so it counts for this much in earning a range its row.
const HIDDEN_WEIGHT: f64 = 0.25;
const DEEPEST_INDENT: usize = 12;
/// A bar that stands for all the idle time has this many letters.
const BAR_LETTERS: f64 = 30.0;

pub fn add_waits(page: &mut Document, analysis: &Analysis, headline: &Headline) {
    let scope = scope(analysis);
    page.table(
        &format!("What the host did while the GPU waited (exposed) and worked (hidden), {scope}"),
        tree(&headline.attribution.host_tree, &headline.balance),
    );
    if let Some(causes) = largest_causes(headline) {
        page.paragraph(0, causes);
    }
    page.table(&format!("Longest gaps, {scope}"), longest_gaps(headline));
    page.table(
        &format!("Gaps by length, {scope}"),
        gaps_by_length(headline),
    );
}

/// The page is empty unless single kernels were recorded.
pub fn kernels_page(analysis: &Analysis) -> Document {
    let mut page = Document::default();
    let headline = analysis.headline.as_ref();
    let Some(headline) = headline.filter(|found| found.evidence == Evidence::Launches) else {
        return page;
    };
    for (title, table) in [
        ("GPU time by class", classes(headline)),
        ("Top kernels", top_kernels(headline)),
        (
            "Top matmul and attention operators",
            top_operators(headline),
        ),
        ("Copies", copies(headline)),
    ] {
        page.table(&format!("{title}, {}", scope(analysis)), table);
    }
    page.lines(closing_lines(analysis, headline));
    page
}

/// A row of the tree includes the rows inside it, and a range may have several. These shares add up.
fn largest_causes(headline: &Headline) -> Option<String> {
    let ranges = headline.attribution.host_by_range.iter().take(CAUSES_NAMED);
    let causes = Vec::from_iter(ranges.map(|range| {
        let share = percent(range.ns.share_of(headline.balance.host_ns));
        format!(
            "{} {share} ({})",
            shorten(&range.name, 56),
            length(range.ns)
        )
    }));
    (!causes.is_empty()).then(|| {
        format!(
            "Of the wait, by the innermost range: {}.",
            causes.join(", ")
        )
    })
}

/// Shows the largest rows. A row is never larger than the one that it is in, so these still form a tree.
fn tree(rows: &[TreeRow], balance: &Balance) -> Table {
    let size = |row: &TreeRow| {
        let exposed = row.range.ns.share_of(balance.host_ns);
        let hidden = row.range.hidden_ns.share_of(balance.window_ns);
        exposed.max(hidden * HIDDEN_WEIGHT)
    };
    let mut sizes: Vec<_> = rows.iter().map(size).collect();
    sizes.sort_by(|a, b| b.total_cmp(a));
    let first_left_out = sizes.get(TREE_ROWS).copied().unwrap_or(0.0);
    let least = first_left_out.max(LEAST_TREE_SHARE);

    let shown = rows.iter().filter(|row| size(row) > least);
    let targets = shown.clone().map(|TreeRow { range, .. }| {
        let (name, level) = (range.name.clone(), range.kind);
        level.map(|_| Target::Ranges { name, level })
    });
    let cells = shown.map(|TreeRow { depth, range }| {
        let indent = "  ".repeat(DEEPEST_INDENT.min(*depth));
        [
            indent + &shorten(&range.name, 56),
            length(range.ns),
            percent(range.ns.share_of(balance.host_ns)),
            length(range.hidden_ns),
            range.kind.map(|kind| kind.to_string()).unwrap_or_default(),
        ]
    });
    Table::new(&["Range", "Exposed", "Share", "Hidden", "Kind"])
        .ending_in_text()
        .rows(cells)
        .leading_to(targets)
}

fn longest_gaps(headline: &Headline) -> Table {
    let gaps = headline.work.longest_gaps.iter().take(LISTED);
    let targets = gaps.clone().map(|gap| {
        let (at, length) = (gap.at_ns, gap.ns);
        Some(Target::Gap { at, length })
    });
    let rows = gaps.map(|gap| {
        [
            shorten(&gap.cause, 48),
            length(gap.ns),
            length(gap.at_ns),
            shorten(&gap.before, 36),
        ]
    });
    Table::new(&["Cause", "Length", "At", "Before"])
        .ending_in_text()
        .rows(rows)
        .leading_to(targets)
}

fn gaps_by_length(headline: &Headline) -> Table {
    let idle = headline.balance.window_ns - headline.balance.busy_ns;
    let round = |edge: Nanos| length(edge).replace(".00", "").replace(".0 ", " ");
    let buckets = headline.work.gap_histogram.iter();
    let rows = buckets.filter(|bucket| bucket.count > 0).map(|bucket| {
        let lengths = match bucket.to_ns {
            Some(to) => format!("under {}", round(to)),
            None => format!("over {}", round(bucket.from_ns)),
        };
        let bar = "█".repeat((bucket.ns.share_of(idle) * BAR_LETTERS).round() as usize);
        [lengths, count(bucket.count), length(bucket.ns), bar]
    });
    Table::new(&["Length", "Count", "Total", "Share of idle time"])
        .ending_in_text()
        .rows(rows)
}

fn classes(headline: &Headline) -> Table {
    let classes = headline.work.kernel_classes.iter();
    let targets = classes
        .clone()
        .map(|total| Some(Target::Class(total.class.clone())));
    let rows = classes.map(|total| {
        [
            total.class.to_owned(),
            count(total.count),
            length(total.ns),
            percent(total.ns.share_of(headline.balance.busy_ns)),
        ]
    });
    Table::new(&["Class", "Count", "Total", "Of busy"])
        .rows(rows)
        .leading_to(targets)
}

fn top_operators(headline: &Headline) -> Table {
    let rows = headline.top_operators.iter().take(LISTED).map(|operator| {
        [
            describe_operator(operator),
            length(operator.ns),
            three_digits(operator.flops_per_s / 1e12),
            operator
                .share_of_peak_flops
                .map(percent)
                .unwrap_or_default(),
            three_digits(operator.bytes_per_s / 1e9),
            operator
                .share_of_peak_bytes
                .map(percent)
                .unwrap_or_default(),
        ]
    });
    Table::new(&["Operator", "Total", "TFLOP/s", "Of peak", "GB/s", "Of peak"]).rows(rows)
}

/// Returns a text such as `mm 64×896, 896×4864 bfloat16`. Attention's values are shaped like its keys.
fn describe_operator(operator: &OperatorEfficiency) -> String {
    let shapes = operator.shapes.iter().take(2).map(|shape| {
        let sizes: Vec<_> = shape.iter().map(u64::to_string).collect();
        sizes.join("×")
    });
    let name = operator.name.rsplit("::").next().unwrap_or_default();
    let name = name.trim_start_matches("_scaled_dot_product_");
    format!(
        "{name} {} {}",
        shapes.collect::<Vec<_>>().join(", "),
        operator.data_type
    )
}

fn top_kernels(headline: &Headline) -> Table {
    let kernels = headline.work.top_kernels.iter().take(LISTED);
    let targets = kernels
        .clone()
        .map(|kernel| Some(Target::Kernels(kernel.name.clone())));
    let rows = kernels.map(|kernel| {
        [
            kernel.stem.clone(),
            count(kernel.count),
            length(kernel.ns),
            percent(kernel.ns.share_of(headline.balance.busy_ns)),
        ]
    });
    Table::new(&["Kernel", "Count", "Total", "Of busy"])
        .rows(rows)
        .leading_to(targets)
}

fn copies(headline: &Headline) -> Table {
    let rows = headline.work.copies.iter().map(|copy| {
        let memory = if copy.pageable { ", pageable" } else { "" };
        [
            format!("{}{memory}", copy.direction),
            count(copy.count),
            bytes(copy.bytes),
            length(copy.ns),
            copy.gb_per_s.map(three_digits).unwrap_or_default(),
        ]
    });
    Table::new(&["Direction", "Count", "Size", "Total", "GB/s"]).rows(rows)
}

fn closing_lines(analysis: &Analysis, headline: &Headline) -> Vec<String> {
    let work = &headline.work;
    let mut lines = vec![format!(
        "{}; {} of kernels ran in graphs; collectives are {} of busy time.",
        counted(work.launches, "launch", "launches"),
        percent(work.graph_share),
        percent(work.collective_share)
    )];
    if let Some(overhead) = &analysis.host_overhead {
        let vote = &overhead.vote;
        lines.push(format!(
            "TensorRT-LLM's host-overhead rule: {} ({} of {} signs).",
            vote.verdict, vote.crossed_count, vote.applicable_count
        ));
    }
    lines
}
