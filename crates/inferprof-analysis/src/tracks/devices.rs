//! Fills the tracks of each device: its steps, its idle time and its streams.

use std::collections::BTreeMap;

use inferprof_profile::{Activity, NameId, Profile, Stream, Time};
use rustc_hash::FxHashMap;

use super::gather::{Gathered, Heading, Items, Owner, Standing, TrackKind};
use super::labels::{Descriptions, Detail, Kind, Label, LabelKey, Purpose};
use super::rows::Item;
use super::steps;
use crate::gpu::Straggler;
use crate::gpu::classes::class_name;
use crate::gpu::moments::{DeviceMoments, IdleCause, IdlePiece, IdleTime};

type Configurations = FxHashMap<(Stream, Time), NameId>;

pub fn add_devices(
    gathered: &mut Gathered,
    profile: &Profile,
    devices: Vec<DeviceMoments>,
    straggler: Option<&Straggler>,
) {
    let configurations = profile.configurations.iter();
    let configurations: Configurations = configurations
        .map(|each| ((each.stream, each.start), each.arguments))
        .collect();
    for device in devices {
        let straggler = straggler.filter(|straggler| straggler.device == device.id);
        let standing = match straggler {
            Some(_) => Standing::Straggler,
            None if device.decides_verdict => Standing::DecidesVerdict,
            None => Standing::Other,
        };
        for &process in &device.processes {
            gathered.raise(process, standing);
        }
        let mut group = format!("GPU {}", device.id);
        if straggler.is_some_and(|straggler| straggler.consistent) {
            group += ", the straggler";
        }
        let owner = Owner::Device(device.id.to_owned());
        let heading = |name, kind| Heading::new(&group, name, kind, owner.clone());

        // Calls of `step()` have tracks of their own.
        if profile.step_ends.is_empty() {
            let row = steps::row(device.steps, &mut gathered.descriptions);
            let heading = steps::heading(&group, owner.clone());
            gathered.add_track(heading, standing, Items::InRows(vec![row]));
        }
        let rows = idle_rows(device.idle, &mut gathered.descriptions);
        gathered.add_track(heading("Idle".into(), TrackKind::Idle), standing, rows);

        let mut streams = BTreeMap::<_, Vec<Item>>::new();
        let activities = profile.activities.iter();
        for activity in activities.filter(|activity| activity.device == device.device) {
            let item = item(
                profile,
                activity,
                &configurations,
                &mut gathered.descriptions,
            );
            streams.entry(activity.stream).or_default().push(item);
        }
        for (stream, items) in streams {
            let heading = heading(format!("Stream {stream}"), TrackKind::Stream);
            gathered.add_track(heading, standing, Items::Unstacked(items));
        }
    }
}

fn idle_rows(idle: IdleTime, descriptions: &mut Descriptions) -> Items {
    let causes = idle.causes.into_iter();
    let labels: Vec<_> = causes
        .map(|cause| descriptions.label_as_is(label_of_cause(cause)))
        .collect();
    let row = |pieces: Vec<IdlePiece>| {
        let items = pieces
            .iter()
            .map(|piece| Item::new(piece.interval, labels[piece.cause]));
        items.collect()
    };
    Items::InRows(vec![row(idle.gaps), row(idle.pieces)])
}

fn label_of_cause(cause: IdleCause) -> Label {
    match cause {
        IdleCause::Host {
            range,
            level,
            section,
        } => Label {
            path: section,
            category: level.map(|level| level.to_string()).unwrap_or_default(),
            ..Label::new(&range, Kind::HostGap)
        },
        IdleCause::Queued => Label::new("launched, about to start", Kind::QueuedGap),
        IdleCause::Unexplained => Label::new("unexplained", Kind::UnexplainedGap),
        IdleCause::NotTheHost(name) => Label::new(name, Kind::OtherGap),
    }
}

fn item(
    profile: &Profile,
    activity: &Activity,
    configurations: &Configurations,
    descriptions: &mut Descriptions,
) -> Item {
    let kind = if activity.kind.runs_kernels() {
        Kind::Kernel
    } else {
        Kind::Copy
    };
    let purpose = activity
        .kind
        .is_pageable_copy()
        .then_some(Purpose::PageableCopy);
    let key = LabelKey {
        purpose,
        ..LabelKey::of_name(activity.name, kind)
    };
    let label = descriptions.label(key, || {
        let full_name = &profile.names[activity.name];
        let name = match kind {
            Kind::Kernel => profile.stem(activity.name),
            _ => full_name,
        };
        Label {
            signature: if name == full_name { "" } else { full_name }.into(),
            category: class_name(activity.kind).into(),
            purpose,
            ..Label::new(name, kind)
        }
    });
    let configuration = configurations.get(&(activity.stream(), activity.interval.start));
    let detail = Detail {
        args: configuration.map(|&arguments| profile.names[arguments].into()),
        bytes: Some(activity.kind.bytes()).filter(|&bytes| bytes > 0),
        ..Detail::default()
    };
    Item {
        detail: descriptions.shared_detail(detail),
        call: activity.call,
        ..Item::new(activity.interval, label)
    }
}
