use inferprof_profile::{CallKind, Evidence, OverheadKind, RangeKind, Warning};

use super::helpers::{analyse, around};
use crate::gpu::{Conclusion, NextAction, Verdict};
use crate::test_trace::{Trace, interval, micros};

/// The GPU waits for the host, and then is idle before a kernel that has no launch record.
fn waiting(host: i64, unknown: i64) -> Trace {
    around(|trace| {
        trace.wait(host);
        trace.kernel(10);
        trace.wait(unknown);
        trace.kernel(10).launch = None;
    })
}

#[test]
fn the_host_share_decides_the_verdict() {
    let verdict = |host| analyse(&waiting(host, 0)).verdict();
    assert_eq!(verdict(4_999), Verdict::GpuBound);
    assert_eq!(verdict(5_000), Verdict::Mixed);
    assert_eq!(verdict(19_999), Verdict::Mixed);
    assert_eq!(verdict(20_000), Verdict::HostBound);
}

#[test]
fn unexplained_time_leaves_it_open_unless_the_host_has_half() {
    let verdict = |host, unknown| analyse(&waiting(host, unknown)).verdict();
    assert_eq!(verdict(30_000, 20_000), Verdict::HostBound);
    assert_eq!(verdict(30_000, 20_001), Verdict::Inconclusive);
    assert_eq!(verdict(49_999, 30_000), Verdict::Inconclusive);
    assert_eq!(verdict(50_000, 30_000), Verdict::HostBound);
}

#[test]
fn work_that_waits_over_a_millisecond_after_its_launch_is_stalled() {
    let stalled = |queued: i64| {
        let trace = around(|trace| {
            trace.wait(queued);
            let launch = trace.kernel(10).launch.as_mut().unwrap();
            launch.interval = interval(5_000, 5_001);
        });
        let analysis = analyse(&trace);
        let figures = &analysis.devices[0].figures;
        assert_eq!(figures.queued_ns, micros(queued));
        figures.stalled_ns
    };
    assert_eq!(stalled(1_000), micros(0));
    assert_eq!(stalled(1_001), micros(1_001));
}

#[test]
fn event_pairs_cannot_show_that_the_gpu_is_the_bottleneck() {
    let mut trace = around(|trace| trace.wait_in_section("prepare", 1_000));
    trace.profile.devices[0].evidence = Evidence::EventPairs;
    let analysis = analyse(&trace);
    assert_eq!(analysis.verdict(), Verdict::Inconclusive);
    assert_eq!(analysis.devices[0].balance.max_speedup, None);
    assert_eq!(analysis.next_action(false), NextAction::TraceKernels);
}

#[test]
fn a_section_is_innermost_even_if_another_call_of_it_has_a_child() {
    let mut trace = around(|trace| {
        trace.wait_in_section("prepare", 30_000);
        trace.kernel(10);
        trace.wait_in_section("prepare", 1_000);
    });
    trace.section("prepare/evict", interval(40_100, 40_200));
    trace.profile.devices[0].evidence = Evidence::EventPairs;
    assert_eq!(analyse(&trace).devices[0].figures.host_ns, micros(30_100));
}

#[test]
fn without_a_gpu_the_advice_depends_on_whether_that_is_certain() {
    let mut trace = Trace::new();
    assert_eq!(analyse(&trace).verdict(), Verdict::NoGpuData);
    assert_eq!(
        analyse(&trace).next_action(false),
        NextAction::ReportSections
    );
    trace.profile.run.capabilities.knows_gpu_absence = true;
    assert_eq!(analyse(&trace).next_action(false), NextAction::DrillDown);
}

#[test]
fn the_profiler_and_missing_work_qualify_the_conclusion() {
    let conclusion = |during_gap: fn(&mut Trace)| {
        let mut trace = around(|trace| _ = trace.wait(40_000));
        during_gap(&mut trace);
        analyse(&trace).conclusion()
    };
    assert_eq!(conclusion(|_| ()), Conclusion::HostBound);
    assert_eq!(
        conclusion(|trace| {
            trace.call(CallKind::Launch, interval(35_000, 35_001));
            trace.add_calls_of_launches();
        }),
        Conclusion::HostBoundPerhapsByMissingWork
    );
    let flush = |trace: &mut Trace| {
        let kind = RangeKind::Overhead(OverheadKind::Profiler);
        trace.range("flush", kind, interval(20_000, 40_000));
    };
    assert_eq!(conclusion(flush), Conclusion::HostBoundPerhapsByProfiler);
}

#[test]
fn long_lulls_get_a_warning() {
    let warnings = |lull| {
        let mut trace = Trace::new();
        trace.kernel(1_000);
        trace.wait(lull);
        trace.kernel(1_000);
        analyse(&trace).warnings
    };
    assert_eq!(warnings(249_999), []);
    assert_eq!(warnings(250_000), [Warning::MostlyPauses]);
}

#[test]
fn blame_passes_over_a_section_that_lies_around_everything() {
    let mut trace = around(|trace| {
        let gap = trace.wait(20_000);
        trace.range("linear", RangeKind::Operator, gap);
        trace.range("addmm", RangeKind::Operator, interval(11_000, 29_000));
        trace.kernel(10);
        trace.wait_in_section("serve/sample", 10_000);
    });
    trace.section("serve", interval(-1, 100_000));
    insta::assert_debug_snapshot!(analyse(&trace).headline.unwrap().attribution);
}

#[test]
fn a_caveat_holds_when_its_finding_is_not_among_the_five_listed() {
    let trace = around(|trace| {
        for name in ["schedule", "prepare", "sample"] {
            trace.wait_in_section(name, 9_000);
            trace.kernel(10);
        }
        for _ in 0..80 {
            trace.wait(100);
            trace.kernel(10);
        }
        trace.wait(9_000);
        trace.kernel(10);
        let gap = trace.wait(6_000);
        trace.range("flush", RangeKind::Overhead(OverheadKind::Profiler), gap);
    });
    let analysis = analyse(&trace);
    assert_eq!(analysis.findings.len(), 5);
    assert!(!analysis.lists_profiler_overhead());
    assert_eq!(
        analysis.conclusion(),
        Conclusion::HostBoundPerhapsByProfiler
    );
}
