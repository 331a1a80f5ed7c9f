//! Every load fills one builder, which sees to it that all names are classified.

use inferprof_profile::{
    ActivityKind, Capabilities, Format, HostRange, Interval, LaneId, NameId, Profile, RangeClass,
    RangeId, Role, Run,
};

use crate::classify::Classifier;
use crate::error::Cause;
use crate::memory::MemoryBudget;
use crate::nesting::{NamedRange, add_nested_sections};
use crate::roboflow;

/// Several analyses take a pass over the whole profile for each device.
const MOST_DEVICES: usize = 4096;
pub const GPU_NAMES_KEY: &str = "gpu_names";

/// Says which of the tables to load that most questions do not need.
#[derive(Clone, Copy, Debug, Default)]
pub struct LoadOptions {
    /// Load the shapes and data types of all operators' tensors, and not only those of matmuls and attention.
    pub operands: bool,
    pub sequence_numbers: bool,
    /// Load the grid, the blocks and the resources of each kernel.
    pub configurations: bool,
    /// Of a recording, only the line timings and the steps are loaded.
    pub only_lines: bool,
    /// Of a recording, only the events in this time are sure to be loaded, and few others are.
    pub window: Option<Interval>,
}

pub struct ProfileBuilder {
    /// Readers fill most tables directly. Ranges and a trace's sections go through the methods.
    pub profile: Profile,
    pub options: LoadOptions,
    classifier: Classifier,
    budget: MemoryBudget,
}

impl ProfileBuilder {
    pub fn new(run: Run, options: LoadOptions) -> Self {
        Self {
            profile: Profile {
                run,
                ..Profile::default()
            },
            options,
            classifier: Classifier::default(),
            budget: MemoryBudget::default(),
        }
    }

    /// Fails if the profile, with `waiting` more events that the reader still holds, would not fit into memory.
    #[inline]
    pub fn check_memory(&mut self, waiting: usize) -> Result<(), Cause> {
        if self.profile.devices.len() > MOST_DEVICES {
            return Err(Cause::Unreadable(format!(
                "more than the limit of {MOST_DEVICES} devices at once"
            )));
        }
        self.budget.check(&self.profile, waiting)
    }

    pub fn section_has_role(&mut self, name: NameId, role: &Role) -> bool {
        self.classifier.describe(&mut self.profile, name);
        self.profile.meanings.roles(name).contains(role)
    }

    /// Workflow steps are found by their roles, and the names that they are given need roles in turn.
    pub fn name_workflow_steps(&mut self) {
        self.classifier.describe_sections(&mut self.profile);
        roboflow::name_steps(&mut self.profile);
    }

    /// Adds a range, whose kind follows from its class and its name.
    #[inline]
    pub fn add_range(
        &mut self,
        class: RangeClass,
        name: NameId,
        interval: Interval,
        lane: LaneId,
    ) -> RangeId {
        let kind = self.classifier.range_kind(&mut self.profile, class, name);
        self.profile.add_range(HostRange {
            interval,
            lane,
            name,
            kind,
        })
    }

    /// Returns the kind of a copy, for a format that describes copies only by their names. It has no size yet.
    pub fn copy_kind(&mut self, name: NameId) -> ActivityKind {
        self.classifier.copy_kind(&self.profile, name)
    }

    /// Returns the kind of an activity, for a format in which only its name tells a copy or a fill from a kernel.
    pub fn activity_kind(&mut self, name: NameId) -> ActivityKind {
        self.classifier.activity_kind(&self.profile, name)
    }

    /// Returns whether the operands of an operator that has been added under this name are to be loaded.
    pub fn wants_operands(&self, operator: NameId) -> bool {
        self.options.operands || self.profile.meanings.arithmetic(operator).is_some()
    }

    /// Adds `ranges` as spans, each inside the one that holds it on its lane.
    pub fn add_sections(&mut self, ranges: Vec<NamedRange>) {
        for range in &ranges {
            self.classifier.describe(&mut self.profile, range.name);
        }
        add_nested_sections(&mut self.profile, ranges);
    }

    /// Gives their roles and classes to the rows of all files, whatever their format.
    pub fn finish(mut self) -> Profile {
        self.name_workflow_steps();
        let mut profile = self.profile;
        self.classifier.finish(&mut profile);
        let names = profile.devices.iter().map(|device| device.name.as_str());
        Self::complete_run(&mut profile.run, names);
        profile
    }

    /// Adds what can be said of a run once all its files have been read.
    pub fn complete_run<'a>(run: &mut Run, device_names: impl Iterator<Item = &'a str>) {
        let mut names: Vec<_> = device_names.filter(|name| !name.is_empty()).collect();
        names.dedup();
        if !names.is_empty() {
            let entry = run.metadata.entry(GPU_NAMES_KEY.into());
            entry.or_insert(names.join(", "));
        }
        run.capabilities = capabilities(run);
    }
}

/// A baseline keeps in its metadata what its source could tell.
fn capabilities(run: &Run) -> Capabilities {
    let is_recording = run.format == Format::Recording;
    Capabilities {
        traced: run.format.is_gpu_trace() || run.metadata.contains_key("traced"),
        knows_clocks: is_recording || run.metadata.contains_key("inferprof_version"),
        knows_gpu_absence: is_recording,
        has_samples: run.format != Format::Summary,
        knows_exceptions: run.capabilities.knows_exceptions,
        identifies_processes: is_recording,
    }
}

#[cfg(test)]
mod tests {
    use inferprof_profile::{Activity, Category, Collective, Mark, PathId, Role, Span, Time};

    use super::{LaneId, LoadOptions, ProfileBuilder, Run};

    /// The reader of recordings fills the tables directly, as this test does.
    #[test]
    fn rows_that_were_added_directly_get_their_roles_and_classes() {
        let mut builder = ProfileBuilder::new(Run::default(), LoadOptions::default());
        let profile = &mut builder.profile;
        for (name, category) in [("load_batch", ""), ("step[DECODE]", ""), ("gc", "gc")] {
            let span = Span {
                path: profile.add_path(PathId::ROOT, name),
                category: profile.names.intern(category),
                ..Span::default()
            };
            profile.spans.push(span, None);
        }
        for name in ["load_batch_error", "other_error"] {
            profile.marks.push(Mark {
                time: Time(0),
                lane: LaneId(0),
                name: profile.names.intern(name),
                args: None,
            });
        }
        profile.activities.push(Activity {
            name: profile.names.intern("all_reduce"),
            ..Activity::default()
        });

        let profile = builder.finish();
        assert_eq!(profile.spans_with_role(&Role::InputPipeline), [0]);
        let marker = profile.meanings.step_marker(profile.span_name(1));
        assert_eq!(marker.unwrap().phase, "decode");
        assert_eq!(
            profile.spans_of_categories(&[Category::GarbageCollection]),
            [2]
        );
        assert_eq!(
            profile.meanings.roles(profile.marks[0].name),
            [Role::Failure]
        );
        assert_eq!(profile.meanings.roles(profile.marks[1].name), []);
        assert_eq!(
            profile.activities[0].kind.collective(),
            Some(Collective::AllReduce)
        );
    }
}
