//! Lays out the answer, then the evidence, then the command to run next.

use inferprof_analysis::AnalyzeResult;
use inferprof_analysis::gpu::{Analysis, Basis, Finding, Straggler};

use super::answer::{answer, times, unlisted_qualification};
use super::baseline::add_baseline;
use super::evidence::{add_waits, kernels_page};
use super::findings::word;
use super::next::next_command;
use super::tables::{add_steps, collectives_table, devices_table};
use crate::chart::timeline;
use crate::document::Document;
use crate::units::length;

pub fn page(result: &AnalyzeResult) -> Document {
    let mut page = Document::default();
    page.paragraph(0, answer(&result.analysis));
    if let Some(qualification) = unlisted_qualification(&result.analysis) {
        page.paragraph(0, qualification);
    }
    page.append(evidence_page(result));
    page.append(kernels_page(&result.analysis));
    if let Some(lanes) = &result.lanes {
        let totals = timeline::totals(&lanes.totals).join(", ");
        page.lines([format!("Timeline: {totals}")]);
    }
    let next = next_command(result.next_action(), result);
    page.lines([format!("{}:", next.purpose), format!("  {}", next.command)]);
    page
}

pub fn evidence_page(result: &AnalyzeResult) -> Document {
    let analysis = &result.analysis;
    let mut page = Document::default();
    if let Some((comparison, _)) = &result.baseline {
        add_baseline(&mut page, comparison);
    }
    for (number, finding) in (1..).zip(&analysis.findings) {
        add_finding(&mut page, number, finding, analysis);
    }
    page.table(
        "Devices, over the whole trace",
        devices_table(&analysis.devices),
    );
    page.table(
        "Collectives, over the whole trace",
        collectives_table(&analysis.devices),
    );
    page.lines(analysis.straggler.as_ref().map(describe_straggler));
    add_steps(&mut page, analysis);
    if let Some(headline) = &analysis.headline {
        add_waits(&mut page, analysis, headline);
    }
    page
}

fn add_finding(page: &mut Document, number: usize, finding: &Finding, analysis: &Analysis) {
    page.heading(format!(
        "Finding {number}: {}, {} at stake ({} confidence)",
        finding.cause.kind(),
        length(finding.ns),
        finding.confidence
    ));
    let wording = word(finding, &analysis.run);
    let predicted = analysis
        .predicted_speedup(finding)
        .map(|speedup| format!(" Replay predicts {} from that.", times(speedup)));
    page.paragraph(
        2,
        format!(
            "{} {}{}",
            wording.evidence,
            wording.remedy,
            predicted.unwrap_or_default()
        ),
    );
}

pub fn describe_straggler(straggler: &Straggler) -> String {
    let Straggler {
        device,
        last_in,
        rounds,
        ..
    } = straggler;
    // A device's id has a slash only where there are several ranks.
    let who = match straggler.rank {
        Some(rank) if device.contains('/') => format!("rank {rank}"),
        _ => format!("device {device}"),
    };
    let how = match straggler.basis {
        Basis::Collectives => format!("arrives last at {last_in} of {rounds} collectives"),
        Basis::StepTimes => format!("is slowest in {last_in} of {rounds} steps"),
        Basis::HostTime => "waits longest for its host".to_owned(),
    };
    if straggler.consistent {
        format!("The straggler is {who}: it {how}.")
    } else {
        format!("There is no consistent straggler; {who} {how}.")
    }
}
