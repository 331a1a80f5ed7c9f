//! The remedies for JAX and TensorFlow, where the usual one names a setting of PyTorch.

use inferprof_analysis::gpu::Cause;
use inferprof_profile::Nanos;

/// Returns nothing if the usual remedy fits.
pub fn remedy(cause: &Cause) -> Option<&'static str> {
    let remedy = match *cause {
        Cause::LaunchBound { graph_share, .. } if graph_share <= 0.0 => {
            "Compile the whole step as one function (jax.jit, or tf.function with jit_compile=True), so that XLA \
             can fuse its kernels, or use a larger batch."
        }
        Cause::InputPipeline { .. } => {
            "Load in the background: with tf.data, give map() num_parallel_calls, and end with prefetch()."
        }
        Cause::Compilation(ref compiler) if compiler.in_steady_steps > Nanos::ZERO => {
            "Something is compiled again. Pad the inputs to a few shapes, and warm each up. In JAX, the option \
             jax_explain_cache_misses says why."
        }
        Cause::PageableCopies { .. } => {
            "Keep the arrays on the GPU, or send the next batch ahead of its use (jax.device_put)."
        }
        Cause::Fp32Matmul { .. } => {
            "Compute in 16 bits, or allow TF32 if the GPU has it (jax.default_matmul_precision), and check the \
             accuracy."
        }
        Cause::UnfusedAttention { .. } => {
            "Use a fused kernel, such as jax.nn.dot_product_attention with implementation=\"cudnn\" on NVIDIA's GPUs."
        }
        Cause::GrowingTracingCost { .. } | Cause::StackTracing { .. } => {
            "Record again with python_tracer_level=0 in the profiler's options before changing any code."
        }
        _ => return None,
    };
    Some(remedy)
}
