//! Starting and ending the threads of a live run.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, JoinHandle, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use super::background::{self, Need};
use super::board::{Board, Role};
use super::capture::Capture;
use super::placement;
use super::real_time::{self, Audience};
use super::sink::{Outlet, Sink};
use super::stats::{LiveStats, Stats};
use super::supervisor::{Supervisor, Vitals};
use crate::pipeline::Pipeline;
use crate::sensor::{Source, SourceError};

/// How soon a signal, or a thread's end, is noticed.
const POLL_EVERY: Duration = Duration::from_millis(50);
/// How long the capture thread gets to close its device. After that it is left behind, so no driver can hang the exit.
const CLOSING_TIME: Duration = Duration::from_secs(1);
/// How long expendable sinks get to finish once the run is told to stop: longer than a memory card's slowest sync.
const DRAINING_TIME: Duration = Duration::from_secs(4);
const THREADS_START: &str = "the system can start a few threads";

/// Runs `pipeline` against the clock until the source ends, `stop` is raised, or the source or a vital sink fails.
/// A source that isn't live is paced by its stamps. The figures come back even after a failure, and by then
/// the sinks have been given all that was queued for them, but for an expendable one that hangs after `stop`.
pub fn live(
    source: Box<dyn Source + Send>,
    pipeline: Pipeline,
    sinks: Vec<Sink>,
    board: &Board,
    stop: &AtomicBool,
) -> (Stats, Result<(), SourceError>) {
    let (board, shared_vitals) = (&placement::permitted(board), Arc::new(Vitals::default()));
    let (vitals, is_camera) = (&*shared_vitals, source.is_live());
    let Pipeline { frame_loop, workers, .. } = pipeline;
    let (capture, arrivals) = Capture::new(source, sinks.iter().map(Sink::held_frames).sum());
    let held_overlays = sinks.iter().map(Sink::held_overlays).sum();
    let needs = workers.iter().enumerate().map(|(rank, worker)| (Need::of(worker.as_ref(), rank), AtomicU64::new(0)));
    let needs = Vec::from_iter(needs);

    thread::scope(|scope| {
        let mut sink_threads = SinkThreads::default();
        let outlets = sinks.into_iter().map(|sink| sink_threads.start(scope, sink, board, &shared_vitals)).collect();
        let workers = Vec::from_iter(workers.into_iter().zip(&needs).map(|(worker, (need, beats))| {
            start(scope, worker.name(), &board.background, move || background::run(worker, *need, beats, vitals))
        }));
        let worker_threads = workers.iter().map(|worker| worker.thread().clone()).collect();
        let audience = Audience::new(&frame_loop, held_overlays, outlets, worker_threads);
        let real_time = start(scope, "loop", &board.frame_loop, move || {
            real_time::run(frame_loop, &arrivals, audience, is_camera, vitals)
        });
        let capture = start_apart("capture", board.capture.clone(), {
            let vitals = Arc::clone(&shared_vitals);
            move || capture.run(&vitals)
        });

        let watched = needs.iter().filter(|(need, _)| *need != Need::Spare).map(|(_, beats)| beats);
        let mut supervisor = Supervisor::new(vitals, watched, board.hot_c);
        // A worker ends early only by panicking, and names that nothing checks mustn't stay up.
        let has_failed =
            || sink_threads.vital.iter().any(|it| it.is_finished()) || workers.iter().any(|it| it.is_finished());
        while !(stop.load(Relaxed) || real_time.is_finished() || has_failed()) {
            supervisor.check();
            thread::sleep(POLL_EVERY);
        }

        vitals.is_ending.store(true, Relaxed);
        let ((mut stats, mut live), mut result) =
            real_time.join().map_or_else(|_| (Default::default(), crashed("loop")), |figures| (figures, Ok(())));
        supervisor.finish(&mut live);
        vitals.loop_has_ended.store(true, Release);
        sink_threads.wake();
        workers.iter().for_each(|it| it.thread().unpark());
        if ends_in_time(CLOSING_TIME, || capture.is_finished()) {
            result = result.and(capture.join().map_or_else(|_| crashed("capture"), |(_frames, result)| result));
        }
        result = result.and(sink_threads.finish(stop, &mut live));
        for worker in workers {
            result = result.and(worker.join().or_else(|_| crashed("background")));
        }
        let readings = vitals.readings.lock().map(|readings| readings.clone()).unwrap_or_default();
        live.behind_ms = readings.behind.as_secs_f64() * 1e3;
        (stats.dropped, stats.decode_ms, stats.live) = (vitals.dropped.load(Relaxed), readings.decode_ms, Some(live));
        (stats, result)
    })
}

type Outcome = Result<(), SourceError>;

#[derive(Default)]
struct SinkThreads<'scope> {
    vital: Vec<ScopedJoinHandle<'scope, Outcome>>,
    /// Outside the scope, so that one which hangs costs neither the exit nor the other outputs.
    expendable: Vec<(&'static str, JoinHandle<Outcome>)>,
}

impl<'scope> SinkThreads<'scope> {
    fn start(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        sink: Sink<'scope>,
        board: &'scope Board,
        vitals: &Arc<Vitals>,
    ) -> Outlet {
        let (inbox, role) = (sink.inbox(), if sink.is_urgent() { &board.capture } else { &board.background });
        let (name, own_inbox, vitals) = (sink.name, Arc::clone(&inbox), Arc::clone(vitals));
        let thread = match sink.into_expendable() {
            Ok(sink) => {
                let warn = |error: &SourceError| log::warn!("{error}; the run goes on without this output");
                let handle = start_apart(name, role.clone(), move || sink.serve(&own_inbox, &vitals).inspect_err(warn));
                self.expendable.push_mut((name, handle)).1.thread()
            }
            Err(sink) => {
                self.vital.push_mut(start(scope, name, role, move || sink.serve(&own_inbox, &vitals))).thread()
            }
        };
        Outlet::new(inbox, thread.clone())
    }

    fn wake(&self) {
        let expendable = self.expendable.iter().map(|(_, it)| it.thread());
        expendable.chain(self.vital.iter().map(|it| it.thread())).for_each(|it| it.unpark());
    }

    /// Waits for them all, and gives the first error.
    fn finish(self, stop: &AtomicBool, live: &mut LiveStats) -> Outcome {
        let mut result = Ok(());
        for handle in self.vital {
            result = result.and(handle.join().unwrap_or_else(|_| crashed("output")));
        }
        let are_drained = || self.expendable.iter().all(|(_, handle)| handle.is_finished());
        ends_in_time(Duration::MAX, || are_drained() || stop.load(Relaxed));
        ends_in_time(DRAINING_TIME, are_drained);
        for (name, handle) in self.expendable {
            let outcome = if handle.is_finished() {
                handle.join().unwrap_or_else(|_| crashed("output"))
            } else {
                Err(format!("the {name} output hung, and is unfinished; check its disk, or what reads it").into())
            };
            // The error says why it lacks frames.
            result = result.and(outcome.inspect_err(|_| live.unwritten.retain(|other, _| *other != name)));
        }
        result
    }
}

fn start<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &'static str,
    role: &'scope Role,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    let placed = move || {
        placement::take(role, name);
        work()
    };
    thread::Builder::new().name(name.into()).spawn_scoped(scope, placed).expect(THREADS_START)
}

/// Starts a thread that needn't be waited for.
fn start_apart<T: Send + 'static>(
    name: &'static str,
    role: Role,
    work: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let placed = move || {
        placement::take(&role, name);
        work()
    };
    thread::Builder::new().name(name.into()).spawn(placed).expect(THREADS_START)
}

fn ends_in_time(patience: Duration, has_ended: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !has_ended() && start.elapsed() < patience {
        thread::sleep(POLL_EVERY);
    }
    has_ended()
}

fn crashed(thread: &str) -> Result<(), SourceError> {
    Err(format!("the {thread} thread crashed, which is a bug in partsight").into())
}
