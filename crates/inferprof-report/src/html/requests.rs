//! The requests as a waterfall, under the latencies that `inferprof report` gives.

use inferprof_analysis::serving::TimedRequest;
use inferprof_profile::{Interval, Nanos};
use serde::Serialize;

use super::links::{Link, LinkedBlock, Linker};
use crate::document::Target;
use crate::serving::{REQUEST_HEADERS, request_row, requests_page};
use crate::units::{count, counted};

#[derive(Serialize)]
pub struct Requests {
    summary: Vec<LinkedBlock>,
    scope: String,
    headers: [&'static str; 8],
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    /// This counts from the first arrival.
    arrived: Nanos,
    time: Nanos,
    /// These are its queueing, prefill, decode and waiting behind other prefills, where its steps are known.
    parts: Option<[Nanos; 4]>,
    /// There is one under each header.
    cells: Vec<String>,
    link: Option<Link>,
}

impl Requests {
    /// Returns `None` if no request was recorded.
    pub fn of(linker: &Linker) -> Option<Self> {
        let page = linker.page;
        let report = page.sections.requests.as_ref()?;
        let requests = &page.served.requests;
        let bar = |request: &TimedRequest| {
            let life = Interval::new(request.arrived, request.arrived + request.end_to_end);
            Bar {
                arrived: request.arrived - requests[0].arrived,
                time: request.end_to_end,
                parts: request.parts.map(|parts| {
                    [
                        parts.queueing,
                        parts.prefill,
                        parts.decode,
                        parts.behind_prefills,
                    ]
                }),
                cells: request_row(request),
                link: linker.link(&Target::Stretch(life)),
            }
        };
        let mut shown = counted(
            page.served.finished,
            "finished request",
            "finished requests",
        );
        if requests.len() < page.served.finished {
            shown = format!("The slowest {} of {shown}", count(requests.len()));
        }
        Some(Self {
            summary: linker.blocks(&requests_page(report, false)),
            scope: format!(
                "{shown}, {}. Decoding and waiting behind other prefills take turns; a bar shows their sums.",
                page.served_scope()
            ),
            headers: REQUEST_HEADERS,
            bars: requests.iter().map(bar).collect(),
        })
    }
}
