//! Says which line opened each section.
//!
//! A recording does not store that, and several lines may open sections of one name. So a section is matched with
//! a line by its whole path: by the sections that are open around the line, by its count and by its time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use inferprof_profile::PathId;

use super::openers::{Naming, Opener};
use super::report::LineReport;
use crate::sections::{SectionReport, SectionRow};

/// A section that an opener may have opened.
struct Candidate<'a> {
    section: PathId,
    count: u64,
    function: usize,
    opener: &'a Opener,
    /// This tells the opener from all others.
    number: usize,
    /// This many of the sections around the section are opened around the opener.
    agreement: usize,
    /// This is zero where both took equally long for each call.
    distance: f64,
}

/// What an opener has been matched with so far.
struct Claim {
    agreement: usize,
    count: u64,
    /// It has fewer entries than its first section has calls, since it got its probes late.
    has_missed_calls: bool,
}

impl LineReport {
    /// Returns the index of the function and the line that opened each of the sections in `rows`, where that was timed.
    pub fn places_of_sections(
        &self,
        report: &SectionReport,
        rows: &[&SectionRow],
    ) -> BTreeMap<PathId, (usize, u32)> {
        let mut candidates = self.candidates(report, rows);
        let weight = |one: &Candidate| Reverse((one.opener.naming, one.agreement));
        candidates.sort_by(|a, b| {
            weight(a)
                .cmp(&weight(b))
                .then(a.distance.total_cmp(&b.distance))
        });

        let mut places = BTreeMap::new();
        let mut claims = BTreeMap::<usize, Claim>::new();
        for candidate in candidates {
            if places.contains_key(&candidate.section) {
                continue;
            }
            let entries = candidate.opener.entries;
            let claim = claims.entry(candidate.number).or_insert(Claim {
                agreement: candidate.agreement,
                count: 0,
                has_missed_calls: entries < candidate.count,
            });
            let has_room = claim.has_missed_calls || claim.count + candidate.count <= entries;
            if has_room && candidate.agreement >= claim.agreement {
                claim.count += candidate.count;
                let line = *candidate.opener.lines.start();
                places.insert(candidate.section, (candidate.function, line));
            }
        }
        places
    }

    fn candidates(&self, report: &SectionReport, rows: &[&SectionRow]) -> Vec<Candidate<'_>> {
        let openers = self.called_functions().flat_map(|(index, function)| {
            function.openers.iter().map(move |opener| (index, opener))
        });
        let mut candidates = Vec::new();
        for (number, (function, opener)) in openers.enumerate() {
            let mut around = None;
            for row in rows
                .iter()
                .filter(|row| opener.may_open(report.name(row.path)))
            {
                let Some(section) = &row.statistics else {
                    continue;
                };
                let around: &Vec<_> =
                    around.get_or_insert_with(|| self.openers_around(function, opener));
                let is_opened = |name: &&str| around.iter().any(|outer| outer.may_open(name));
                let each = opener.time.as_f64() / opener.entries as f64;
                candidates.push(Candidate {
                    section: row.path,
                    count: section.host.count as u64,
                    function,
                    opener,
                    number,
                    agreement: report
                        .names_outwards(row.path)
                        .skip(1)
                        .filter(is_opened)
                        .count(),
                    distance: (each.max(1.0) / section.host.mean.max(1.0)).ln().abs(),
                });
            }
        }
        candidates
    }

    /// Returns the openers that lie around `inner`, in its own function or in any that leads to it.
    fn openers_around(&self, function: usize, inner: &Opener) -> Vec<&Opener> {
        let mut around = Vec::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![(function, *inner.lines.start())];
        while let Some((function, line)) = pending.pop() {
            around.extend(self.functions[function].openers.iter().filter(|outer| {
                outer.lines.contains(&line)
                    && outer.naming != Naming::Variable
                    && !std::ptr::eq(*outer, inner)
            }));
            let is_new = seen.insert(function);
            for (caller, report) in self.functions.iter().enumerate().filter(|_| is_new) {
                let calls = report
                    .callees
                    .iter()
                    .filter(|callee| callee.index == function);
                pending.extend(calls.map(|callee| (caller, callee.from_line)));
            }
        }
        around
    }
}
