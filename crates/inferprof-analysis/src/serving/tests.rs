use inferprof_profile::{
    Ending, Interval, Lane, LaneId, NameId, Nanos, PathId, Process, Profile, Request, Span,
    StepEnd, Stint, Time,
};

use super::{Focus, RequestParts, RequestSamples, StepSamples};

/// Returns a profile with one thread, whose steps are given by phase, end and tokens.
fn with_steps(steps: &[(&str, i64, u32)]) -> Profile {
    let mut profile = Profile::default();
    let process = profile.add_process(Process::default());
    let lane = profile.add_lane(Lane {
        process,
        ..Lane::default()
    });
    for &(phase, end, tokens) in steps {
        let step = StepEnd::new(Time(end), lane, profile.names.intern(phase));
        let tokens = Some(tokens);
        profile.step_ends.push(StepEnd { tokens, ..step });
    }
    profile
}

fn add_section(profile: &mut Profile, name: &str, start: i64, end: i64) {
    let span = Span {
        interval: Interval::new(Time(start), Time(end)),
        path: profile.add_path(PathId::ROOT, name),
        lane: LaneId(0),
        category: NameId::EMPTY,
    };
    profile.spans.push(span, None);
}

fn stint(first_end: i64, last_end: i64) -> Stint {
    Stint {
        lane: LaneId(0),
        step_ends: Interval::new(Time(first_end), Time(last_end)),
    }
}

/// The request arrives at 5, is prefilled from 10 to 30, and another one from 40 to 140.
fn parts_of(stints: Vec<Stint>, preemptions: Vec<Time>) -> [i64; 4] {
    let mut profile = with_steps(&[
        ("decode", 10, 1),
        ("prefill", 30, 20),
        ("decode", 40, 1),
        ("prefill", 140, 900),
        ("decode", 150, 2),
        ("decode", 160, 2),
    ]);
    add_section(&mut profile, "forward", 0, 10);
    profile.requests.push(Request {
        arrived: Time(5),
        first_token: Some(Time(30)),
        end: Some((Time(160), Ending::Finished)),
        stints,
        preemptions,
        ..Request::default()
    });
    let mut samples = RequestSamples::default();
    samples.add(&profile, &super::ServingSteps::of(&profile));
    let RequestParts {
        queueing,
        prefill,
        decode,
        behind_prefills,
    } = samples.summarise().unwrap().slowest[0].parts.unwrap();
    [queueing.0, prefill.0, decode.0, behind_prefills.0]
}

#[test]
fn a_request_waits_for_the_whole_of_a_prefill_that_leaves_it_out() {
    let stints = vec![stint(30, 40), stint(150, 160)];
    assert_eq!(parts_of(stints, vec![]), [5, 20, 30, 100]);
}

#[test]
fn a_mixed_step_delays_a_request_by_what_exceeds_decoding() {
    assert_eq!(parts_of(vec![stint(30, 160)], vec![]), [5, 20, 40, 90]);
}

#[test]
fn a_preempted_request_queues_again() {
    let stints = vec![stint(30, 40), stint(160, 160)];
    assert_eq!(parts_of(stints, vec![Time(40)]), [115, 20, 20, 0]);
}

#[test]
fn a_request_that_is_not_streamed_has_its_first_token_before_anothers_prefill() {
    let mut profile = with_steps(&[
        ("decode", 10, 1),
        ("prefill", 30, 20),
        ("prefill", 140, 900),
        ("decode", 150, 2),
    ]);
    add_section(&mut profile, "forward", 0, 10);
    profile.requests.push(Request {
        arrived: Time(5),
        end: Some((Time(150), Ending::Finished)),
        output_tokens: Some(3),
        stints: vec![stint(30, 150)],
        ..Request::default()
    });
    super::fill_in_first_tokens(&mut profile);
    assert_eq!(profile.requests[0].first_token, Some(Time(30)));
}

fn idle_between_steps() -> Profile {
    let mut profile = with_steps(&[
        ("decode", 10, 1),
        ("prefill", 1030, 20),
        ("decode", 1040, 3),
    ]);
    add_section(&mut profile, "forward", 0, 8);
    add_section(&mut profile, "idle", 10, 1000);
    add_section(&mut profile, "forward", 1000, 1025);
    add_section(&mut profile, "forward", 1030, 1036);
    profile
}

#[test]
fn idle_time_is_in_no_step() {
    let mut samples = StepSamples::default();
    samples.add(&idle_between_steps(), 0);
    let [prefill, decode] = &samples.summarise()[..] else {
        panic!("there are two phases");
    };
    assert_eq!(
        (prefill.time.total, prefill.outside_sections()),
        (Nanos(30), Nanos(5))
    );
    assert_eq!((decode.time.count, decode.parts[0].time), (2, Nanos(14)));
    let bands: Vec<_> = decode
        .by_load
        .iter()
        .map(|band| (band.least(), band.most))
        .collect();
    assert_eq!(bands, [(1, 1), (3, 4)]);
}

#[test]
fn a_phase_keeps_its_own_sections_and_an_unknown_one_names_the_others() {
    let of_phase = |phase: &str| Focus {
        phase: Some(phase.into()),
        process: None,
    };
    let mut profile = idle_between_steps();
    let error = of_phase("verify")
        .narrow_sections(&mut profile)
        .unwrap_err();
    assert_eq!(error.known, ["decode", "prefill"]);
    of_phase("Prefill").narrow_sections(&mut profile).unwrap();
    assert_eq!(
        profile.spans.intervals,
        [Interval::new(Time(1000), Time(1025))]
    );
}
