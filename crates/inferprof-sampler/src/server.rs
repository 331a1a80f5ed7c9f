//! The sampler's main loop. It serves every host that connects, and ends when none is left.

use std::io;
use std::time::{Duration, Instant};

use crate::address::Address;
use crate::host::{Host, Readers};
use crate::processor_time::own_time;

/// A new connection or a host's last message waits no longer than this.
const POLL: Duration = Duration::from_millis(5);
/// The sampler stays this long without a host, since a daemon's parent may end before its child has
/// connected.
const LINGER: Duration = Duration::from_millis(500);
/// After each round the sampler rests this many times as long as it worked, so with its other work
/// it takes a fifth of a core at most.
const REST_FACTOR: u32 = 5;

pub fn serve(address: &Address) -> io::Result<()> {
    let listener = address.listen()?;
    listener.set_nonblocking(true)?;
    let mut hosts = Vec::<Host>::new();
    let mut readers = Readers::default();
    let mut last_needed = Instant::now();
    let mut rested_at = Instant::now();
    while last_needed.elapsed() < LINGER {
        // A host looks whether we are there a moment before it joins.
        while let Ok((socket, _)) = listener.accept() {
            if let Some(host) = Host::new(socket) {
                hosts.push(host);
            }
            last_needed = Instant::now();
        }
        for host in &mut hosts {
            host.receive(&address.secret, &mut readers);
        }
        if Instant::now() >= rested_at {
            rested_at = sample(&mut hosts, &mut readers);
        }
        remove_ended(&mut hosts);
        readers.retain(|image, _| hosts.iter().any(|host| host.image() == Some(image)));

        let next_sample = hosts.iter().filter_map(Host::next_sample).min();
        let mut wait = POLL;
        if let Some(due) = next_sample {
            last_needed = Instant::now();
            let until_due = due.max(rested_at).saturating_duration_since(Instant::now());
            wait = until_due.min(POLL);
        }
        std::thread::sleep(wait);
    }
    Ok(())
}

/// Samples the hosts whose turn it is, and returns when the next round may begin.
fn sample(hosts: &mut [Host], readers: &mut Readers) -> Instant {
    let began = Instant::now();
    let used_before = own_time();
    for host in hosts {
        if host.next_sample().is_some_and(|at| at <= began) {
            host.sample(readers);
        }
    }
    // A round that waited for a core or a page cost nothing more, so it earns no longer rest.
    Instant::now() + REST_FACTOR * own_time().saturating_sub(used_before)
}

/// Removes the ended hosts, and has a parent follow what its ended forks had found. A server that
/// forks for each request would otherwise find the same functions in every child, and always too
/// late.
fn remove_ended(hosts: &mut Vec<Host>) {
    let ended: Vec<_> = hosts.extract_if(.., |host| host.has_ended()).collect();
    for child in ended {
        if let Some(parent) = hosts.iter_mut().find(|host| child.was_forked_by(host)) {
            parent.inherit_from(child);
        }
    }
}
