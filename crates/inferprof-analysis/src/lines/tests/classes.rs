use inferprof_profile::{LaneId, NameId, Nanos, StepEnd, Time};

use super::listings::{alone, function, in_loop, profile, report, top_hotspot};
use crate::lines::{Class, Hotspot, LineReport};

fn class(listing: &str) -> Class {
    top_hotspot(listing).class
}

fn top_hotspot_without_gpu(listing: &str) -> Hotspot {
    let mut profile = profile([function("step", listing)]);
    profile.run.capabilities.knows_gpu_absence = true;
    LineReport::new(&profile).hotspots.remove(0)
}

#[test]
fn the_name_of_a_call_gives_its_class() {
    for (statement, expected) in [
        ("token = logits.item()", Class::Sync),
        ("dist.all_reduce(hidden)", Class::Comm),
        ("gc.collect()", Class::Gc),
        ("body = json.dumps(reply)", Class::Serialize),
        ("state = copy.deepcopy(request)", Class::Alloc),
        ("mask = torch.zeros(size)", Class::Alloc),
        ("scores = query @ keys", Class::Compute),
        ("ids = [request.id for request in batch]", Class::Pyloop),
        ("logger.debug(f'batch {batch}')", Class::DeadWork),
        ("hidden = hidden.view(-1)", Class::Funcall),
        ("schedule(batch)", Class::Unclassified),
    ] {
        assert_eq!(
            class(&alone(statement, 10, 20_000)),
            expected,
            "{statement}"
        );
    }
}

#[test]
fn some_classes_begin_at_a_time_per_hit() {
    for (statement, least_time, expected) in [
        ("reply = future.result()", 50_000, Class::Sync),
        ("request = self.queue.get()", 50_000, Class::Gil),
        ("order = sorted(batch)", 1000, Class::Compute),
        ("total = left + right", 1000, Class::Compute),
        ("batch = list(running)", 1000, Class::Alloc),
        ("found = token in stops", 250, Class::Container),
        ("size = request.size", 200, Class::Boundary),
    ] {
        let at = |time| top_hotspot(&alone(statement, 5000, time));
        let slow = at(least_time);
        assert_eq!(slow.class, expected, "{statement}");
        assert_ne!(at(least_time - 1).sign, slow.sign, "{statement}");
    }
}

#[test]
fn small_calls_count_only_when_they_are_many_and_quick() {
    let called = |hits, time| class(&alone("check(request)", hits, time));
    assert_eq!(called(1000, 4999), Class::Funcall);
    assert_eq!(called(999, 4999), Class::Unclassified);
    assert_eq!(called(1000, 5000), Class::Unclassified);
}

#[test]
fn a_quick_line_of_no_known_kind_is_blamed_on_its_long_loop() {
    let looped = |rounds, time| class(&in_loop("block = mask[rows, columns]", rounds, time));
    assert_eq!(looped(25, 19_000), Class::Pyloop);
    assert_eq!(looped(24, 19_000), Class::Unclassified);
    assert_eq!(looped(25, 20_000), Class::Unclassified);
}

#[test]
fn scans_and_enums_count_only_in_hot_code() {
    for (statement, expected) in [
        ("waiting.pop(0)", Class::Container),
        ("reason = FinishReason(code)", Class::EnumConstruct),
    ] {
        assert_eq!(class(&in_loop(statement, 10, 900)), expected);
        assert_eq!(class(&alone(statement, 10, 900)), Class::Unclassified);
    }
}

#[test]
fn a_read_is_a_host_sync_when_each_step_repeats_it() {
    let in_ten_steps = |hits| {
        let mut profile = profile([function("step", &alone("token = ids.item()", hits, 9000))]);
        let end = StepEnd {
            time: Time(0),
            lane: LaneId::default(),
            phase: NameId::EMPTY,
            ..StepEnd::default()
        };
        profile.step_ends.extend([end; 10]);
        LineReport::new(&profile).hotspots[0].class
    };
    assert_eq!(in_ten_steps(30), Class::Sync);
    assert_eq!(in_ten_steps(31), Class::HostSync);
}

#[test]
fn an_item_for_each_element_has_a_rewrite() {
    let hotspot = top_hotspot(&in_loop("tokens.append(item.item())", 50, 9000));
    assert_eq!(hotspot.class, Class::HostSync);
    assert_eq!(hotspot.options[0].rewrite, Some("tolist"));
}

#[test]
fn a_slow_read_waits_for_the_gpu_and_promises_nothing() {
    let read = |time| top_hotspot(&alone("token = ids.item()", 10, time));
    assert!(!read(49_999).waiting);
    assert!(read(49_999).options[0].saving_ns > Nanos::ZERO);
    assert!(read(50_000).waiting);
    assert_eq!(read(50_000).options[0].saving_ns, Nanos::ZERO);
}

#[test]
fn without_a_gpu_a_read_is_a_copy() {
    let listing = alone("tokens = ids.tolist()", 10, 90_000);
    assert_eq!(class(&listing), Class::Sync);
    assert_eq!(top_hotspot_without_gpu(&listing).class, Class::Alloc);
}

#[test]
fn without_a_gpu_tensor_work_is_split_into_dispatch_and_compute() {
    let hotspot = top_hotspot_without_gpu(&alone("y = torch.matmul(x, w) + b", 10, 100_000));
    assert_eq!(hotspot.dispatch_ns, Some(Nanos(100_000)));
    assert_eq!(hotspot.compute_ns, Some(Nanos(900_000)));
}

#[test]
fn tiny_tensor_operations_in_a_long_loop_are_a_python_loop() {
    let looped = |rounds, time| class(&in_loop("item.softmax(0)", rounds, time));
    assert_eq!(looped(25, 19_999), Class::Pyloop);
    assert_eq!(looped(24, 19_999), Class::Compute);
    assert_eq!(looped(25, 20_000), Class::Compute);
}

#[test]
fn a_value_can_be_hoisted_unless_the_loop_changes_its_input() {
    let followed_by = |statement: &str| {
        let listing = in_loop("order = sorted(limits)", 10, 9000);
        class(&format!("{listing}\n10 1 |         {statement}"))
    };
    assert_eq!(followed_by("print(order)"), Class::Hoist);
    assert_eq!(followed_by("limits.append(order)"), Class::Compute);
    assert_eq!(followed_by("adjust(limits, order)"), Class::Compute);
}

#[test]
fn a_value_that_is_seldom_used_is_dead_work() {
    let used = |builds: u64, uses: u64| {
        class(&format!(
            "| def step(self):
             {builds} 9000 |     report = {{'batch': batch}}
             {builds} 1    |     if failed:
             {uses} 1      |         send(report)"
        ))
    };
    assert_eq!(used(20, 2), Class::DeadWork);
    assert_eq!(used(20, 3), Class::Unclassified);
    assert_eq!(used(19, 0), Class::Unclassified);
}

#[test]
fn a_growing_tensor_is_told_from_a_new_one() {
    let sign = |statement| top_hotspot(&alone(statement, 10, 9000)).sign;
    assert!(sign("keys = torch.cat([keys, new])").starts_with("copies all that it has so far"));
    assert!(sign("both = torch.cat([keys, new])").starts_with("makes a new tensor"));
}

#[test]
fn two_walks_over_one_list_are_redundant() {
    let second_walks = |collection: &str| {
        class(&format!(
            "| def step(self):
             10 9000 |     ids = [request.id for request in batch]
             10 8000 |     sizes = [request.size for request in {collection}]
             10 1    |     return ids, sizes"
        ))
    };
    assert_eq!(second_walks("batch"), Class::RedundantIter);
    assert_eq!(second_walks("waiting"), Class::Pyloop);
}

#[test]
fn graphs_break_in_compiled_functions_and_between_replays() {
    let compiled = "
                | @torch.compile
                | def step(self):
        10 9000 |     rows = mask.nonzero()";
    assert_eq!(class(compiled), Class::GraphBreak);
    let before_last_replay = "
                | def step(self):
        10 10   |     self.first.replay()
        10 9000 |     weights = scores.softmax(0)";
    assert_eq!(class(before_last_replay), Class::Compute);
    let between = format!("{before_last_replay}\n10 10 |     self.second.replay()");
    assert_eq!(class(&between), Class::GraphBreak);
}

#[test]
fn three_adjacent_views_are_one_hotspot() {
    let two = "
                | def step(self):
        10 3000 |     x = x.view(-1, 8)
        10 3000 |     x = x.transpose(0, 1)";
    assert_eq!(report(two).hotspots.len(), 2);
    let chain = top_hotspot(&format!("{two}\n10 3000 |     x = x[:, 1:]"));
    assert_eq!(chain.class, Class::CustomOp);
    assert_eq!(chain.line..=chain.end_line, 2..=4);
}
