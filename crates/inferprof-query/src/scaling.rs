//! Without a GPU trace: does the way that throughput scales with the batch size point to the host or to the GPU?

use inferprof_analysis::gpu::Options;
use inferprof_analysis::gpu::scaling::Scaling;
use inferprof_profile::Warning;

use crate::gpu_run::GpuRequest;
use crate::{Error, Observer, Selection};

#[derive(Clone, Debug, Default)]
pub struct ScalingRequest {
    pub batches: Vec<Batch>,
    /// This metric is taken for the throughput. Without it, the analysis chooses a figure.
    pub metric: Option<String>,
    pub options: Options,
}

/// The runs at one batch size, of which the latest is used.
#[derive(Clone, Debug)]
pub struct Batch {
    pub size: u64,
    pub selection: Selection,
}

pub struct ScalingResult {
    pub scaling: Scaling,
    pub warnings: Vec<Warning>,
}

pub fn answer(request: &ScalingRequest, observer: &dyn Observer) -> Result<ScalingResult, Error> {
    let mut points = Vec::new();
    let mut warnings = Vec::new();
    for batch in &request.batches {
        let run = GpuRequest::usual(&request.options)
            .latest(&batch.selection.select(observer)?, observer)?;
        points.push(
            run.study()
                .scaling_point(batch.size, request.metric.as_deref()),
        );
        warnings.extend(run.profile.warnings);
    }
    let scaling = Scaling::new(points).map_err(|lack| Error::CannotScale {
        lack: lack.to_string(),
    })?;
    Ok(ScalingResult { scaling, warnings })
}
