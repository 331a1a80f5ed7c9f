//! The whole answer of `analyze`, which may be about a workflow, a GPU or both.

use inferprof_analysis::AnalyzeResult;

use crate::{gpu, workflow};

/// Returns the workflow's breakdown and the verdict on the GPU. A workflow without GPU data needs no verdict.
pub fn text(result: &AnalyzeResult) -> String {
    let mut pages = Vec::new();
    if let Some(workflow) = &result.workflow {
        pages.push(workflow::page(workflow).text());
    }
    if result.workflow.is_none() || result.analysis.headline.is_some() {
        pages.push(gpu::page(result).text());
    }
    pages.join("\n")
}
