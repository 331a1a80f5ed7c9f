//! The list of formats. To add one, give it a folder and an entry here.

use inferprof::format::LOG_MAGIC;
use inferprof_profile::Format;

use crate::error::Cause;
use crate::reader::{FileReport, Identity, Ranks, Reader, Standing, read_each};
use crate::{chrome, line_profiler, nsys, reactor, recording, rocprofv3, xplane};

/// A file has the first format that recognises it, so the formats with the surest signs come first.
pub static READERS: [&Reader; 9] = [
    &XPLANE,
    &ROCPROFV3_JSON,
    &ROCPD,
    &REACTOR,
    &NSYS,
    &LINE_PROFILER,
    &CHROME,
    &SUMMARY,
    &RECORDING,
];

static REACTOR: Reader = Reader {
    recognise: |head| {
        if !head.text.starts_with('{') {
            return Ok(None);
        }
        let found = reactor::identify(head.path, head.text);
        Ok(found.map(|(run, made_from)| Identity {
            made_from,
            ..Identity::of_run(run)
        }))
    },
    read: |files, _, builder| {
        read_each(files, builder, |file, builder| {
            reactor::read(&file.path, &mut builder.profile).map(FileReport::from)
        })
    },
    standing: Standing::Original,
    ranks: Ranks::None,
};

static NSYS: Reader = Reader {
    recognise: |head| Ok(nsys::recognise(head)),
    read: |files, progress, builder| {
        read_each(files, builder, |file, builder| {
            nsys::read(file, progress, builder)
        })
    },
    standing: Standing::Exportable,
    ranks: Ranks::AmongTraces(|_| None),
};

static ROCPD: Reader = Reader {
    recognise: |head| Ok(rocprofv3::recognise_rocpd(head)),
    read: |files, progress, builder| {
        read_each(files, builder, |file, builder| {
            rocprofv3::read_rocpd(file, progress, builder)
        })
    },
    standing: Standing::Exportable,
    ranks: Ranks::AmongTraces(|_| None),
};

static ROCPROFV3_JSON: Reader = Reader {
    recognise: |head| Ok(rocprofv3::recognise_json(head)),
    read: |files, progress, builder| {
        read_each(files, builder, |file, builder| {
            rocprofv3::read_json(file, progress, builder)
        })
    },
    standing: Standing::Exportable,
    ranks: Ranks::AmongTraces(|_| None),
};

static XPLANE: Reader = Reader {
    recognise: |head| Ok(xplane::recognise(head)),
    read: |files, progress, builder| {
        read_each(files, builder, |file, builder| {
            xplane::read(file, progress, builder)
        })
    },
    standing: Standing::Exportable,
    ranks: Ranks::AmongTraces(|_| None),
};

static LINE_PROFILER: Reader = Reader {
    recognise: |head| {
        // A recording holds source code, which may look like a report.
        let is_recording = head.bytes.starts_with(LOG_MAGIC);
        let is_report = !is_recording && line_profiler::is_report(head.bytes, head.text);
        Ok(is_report.then(|| head.identity(Format::LineProfiler)))
    },
    read: |files, _, builder| {
        read_each(files, builder, |file, builder| {
            line_profiler::read(&file.path, &mut builder.profile).map(FileReport::from)
        })
    },
    standing: Standing::Exportable,
    ranks: Ranks::InName,
};

pub static CHROME: Reader = Reader {
    recognise: |head| Ok(chrome::recognise(head)),
    read: |files, progress, builder| {
        read_each(files, builder, |file, builder| {
            chrome::read(file, progress, builder)
        })
    },
    standing: Standing::Exportable,
    ranks: Ranks::AmongTraces(chrome::stated_rank),
};

static SUMMARY: Reader = Reader {
    recognise: |head| Ok(reactor::is_summary(head.text).then(|| head.identity(Format::Summary))),
    read: |files, _, builder| {
        read_each(files, builder, |file, builder| {
            reactor::read_summary(&file.path, &mut builder.profile).map(FileReport::from)
        })
    },
    standing: Standing::Table,
    ranks: Ranks::None,
};

pub static RECORDING: Reader = Reader {
    recognise: |head| match recording::identify(head.path, head.bytes) {
        Ok(run) => Ok(Some(Identity::of_run(run))),
        Err(Cause::Foreign) => Ok(None),
        Err(cause) => Err(cause),
    },
    read: |files, progress, builder| {
        let paths: Vec<_> = files.iter().map(|file| file.path.as_path()).collect();
        recording::read(&paths, progress, builder)?;
        for file in files {
            file.add_as_source(builder, FileReport::default());
        }
        Ok(())
    },
    standing: Standing::Original,
    ranks: Ranks::None,
};
