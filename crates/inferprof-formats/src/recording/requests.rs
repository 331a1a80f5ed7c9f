//! Joins what the processes of a run have recorded of each request.

use std::io;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof::format::serving::RequestEvent;
use inferprof_profile::{Ending, Interval, Request, Stint, Time};
use rustc_hash::FxHashMap;

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Event {
    pub time: Time,
    /// This is the number in its `RequestKey`.
    pub key: u64,
    #[borsh(serialize_with = "write_kind", deserialize_with = "read_kind")]
    pub kind: RequestEvent,
    pub tokens: Option<u32>,
    pub id: String,
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct RequestLog {
    pub events: Vec<Event>,
    pub stints: Vec<(u64, Stint)>,
}

fn write_kind(kind: &RequestEvent, out: &mut impl io::Write) -> io::Result<()> {
    (*kind as u8).serialize(out)
}

fn read_kind(input: &mut impl io::Read) -> io::Result<RequestEvent> {
    let number = u8::deserialize_reader(input)?;
    let named = RequestEvent::NAMED.get(usize::from(number));
    Ok(named.ok_or(io::ErrorKind::InvalidData)?.1)
}

impl RequestLog {
    pub fn append(&mut self, mut other: Self) {
        self.events.append(&mut other.events);
        self.stints.append(&mut other.stints);
    }

    /// Returns the requests whose beginning was recorded, in the order of their arrival.
    pub fn into_requests(mut self) -> Vec<Request> {
        self.events.sort_by_key(|event| event.time);
        let mut requests = Vec::<Request>::new();
        // A client may use an id again, so each key has a list of rows.
        let mut rows = FxHashMap::<u64, Vec<usize>>::default();
        for mut event in self.events {
            let rows = rows.entry(event.key).or_default();
            let latest = rows.last().map(|&row| &requests[row]);
            let begins = match event.kind {
                RequestEvent::Arrived => latest.is_none_or(|request| request.end.is_some()),
                // A request that was aborted at once may reach the scheduler after its end.
                RequestEvent::Admitted => latest.is_none(),
                _ => false,
            };
            if begins {
                rows.push(requests.len());
                requests.push(Request {
                    id: std::mem::take(&mut event.id),
                    arrived: event.time,
                    ..Request::default()
                });
            }
            if let Some(&row) = rows.last() {
                apply(&event, &mut requests[row]);
            }
        }

        self.stints.sort_by_key(|(_, stint)| stint.step_ends);
        for (key, stint) in self.stints {
            let rows = rows.get(&key).map_or(&[][..], Vec::as_slice);
            add_stint(stint, rows, &mut requests);
        }
        requests
    }
}

fn apply(event: &Event, request: &mut Request) {
    if request.end.is_some() {
        return;
    }
    match event.kind {
        RequestEvent::Arrived | RequestEvent::Admitted => {
            request.prompt_tokens = request.prompt_tokens.or(event.tokens);
        }
        RequestEvent::Cached => request.cached_tokens = request.cached_tokens.or(event.tokens),
        RequestEvent::FirstToken => _ = request.first_token.get_or_insert(event.time),
        RequestEvent::Preempted => request.preemptions.push(event.time),
        RequestEvent::Finished => request.end = Some((event.time, Ending::Finished)),
        RequestEvent::Aborted => request.end = Some((event.time, Ending::Aborted)),
    }
    if request.end.is_some() {
        request.output_tokens = event.tokens;
    }
}

/// Gives a stint to those of the requests with its id that it overlaps.
fn add_stint(stint: Stint, rows: &[usize], requests: &mut [Request]) {
    let arrived_by = |time: Time| rows.partition_point(|&row| requests[row].arrived <= time);
    let first = arrived_by(stint.step_ends.start).saturating_sub(1);
    for (index, &row) in rows
        .iter()
        .enumerate()
        .take(arrived_by(stint.step_ends.end))
        .skip(first)
    {
        let next_arrival = rows.get(index + 1).map(|&next| requests[next].arrived);
        let end = stint
            .step_ends
            .end
            .min(next_arrival.unwrap_or(stint.step_ends.end));
        let step_ends = Interval::new(stint.step_ends.start, end);
        let stints = &mut requests[row].stints;
        // Every rank of a tensor-parallel group serves the request, and the first stands for all.
        if stints.first().is_none_or(|first| first.lane == stint.lane) {
            stints.push(Stint { step_ends, ..stint });
        }
    }
}
