//! The sentences that stand under the verdict, for the answers that do not lead the page.

use super::parts::Remark;
use crate::document::Target;
use crate::html::links::Linker;
use crate::{explain, gpu, what_if};

pub fn remarks(linker: &Linker) -> Vec<Remark> {
    let page = linker.page;
    let remark = |text, invitation, part| Remark {
        text,
        invitation,
        link: None,
        part,
    };
    let mut remarks = Vec::new();
    if let Some(straggler) = &page.outcome.analysis.straggler {
        remarks.push(Remark {
            link: linker.link(&Target::Device(straggler.device.clone())),
            ..remark(gpu::describe_straggler(straggler), "Show its tracks", "gpu")
        });
    }
    if let Some(explanation) = &page.served.explanation
        && !(explanation.slow_steps.is_empty() && explanation.slow_spells.is_empty())
    {
        remarks.push(remark(
            explain::answer(explanation),
            "Show the slow steps",
            "steps",
        ));
    }
    if let Some(found) = &page.what_if
        && found
            .prediction
            .as_ref()
            .is_ok_and(|prediction| !prediction.changes.is_empty())
    {
        remarks.push(remark(
            format!("From inferprof whatif: {}", what_if::answer(found)),
            "Show the predicted gains",
            "gains",
        ));
    }
    remarks
}
