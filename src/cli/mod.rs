//! The command line: arguments, progress bars and messages.

mod calibrate;
mod check;
mod commission;
mod cosegment;
mod demo;
mod detect;
mod discover;
mod doctor;
mod inputs;
mod machines;
mod manual;
mod outputs;
mod paths;
mod procedure;
mod qualify;
mod record;
mod report;
mod run;
mod runner;
mod serve;
mod stand_in;
mod summary;
mod teach;
mod terminal;
mod tour;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Tells a machine's look-alike parts apart in a head-worn camera's view.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Teach a simulated machine, then name the parts of another unit of it
    Demo(demo::Args),
    /// Scan, label, train and check a machine, and write its procedures, in the browser
    Commission(Box<commission::Args>),
    /// Learn a machine from a walk-round and a few labelled frames
    Teach(teach::Args),
    /// List the parts that a pack can confuse and what teaching never saw, and try it on a second walk-round
    Check(check::Args),
    /// Track the camera and name the parts in every frame
    Run(Box<run::Args>),
    /// List, add or remove the procedures that a pack carries
    Procedure(procedure::Args),
    /// List the recorded jobs, or write one's report
    Report(report::Args),
    /// Record a camera to an MCAP file, to teach from or to replay
    Record(record::Args),
    /// Check that this board keeps up with a recording, and survives faults
    Qualify(qualify::Args),
    /// Run a pack's detector alone, on each image by itself
    Detect(detect::Args),
    /// Check the cameras, the IMU and the board, and say how to fix what is wrong
    Doctor(doctor::Args),
    /// Find the objects that occur more than once in a recording or a set of stills
    Discover(discover::Args),
    /// List the groups that discovery has found, and name them
    Findings(discover::findings::Args),
    /// Train discovery's model on labelled stills
    TrainDiscovery(discover::train::Args),
    /// Find the kinds of thing that several clips have in common, without depth or labels
    Cosegment(cosegment::Args),
    /// Measure a camera's lens from pictures of a printed board
    Calibrate(calibrate::Args),
    /// Print the script that completes partsight's arguments in a shell
    Completions(manual::CompletionArgs),
    /// Write the man pages
    Man(manual::ManArgs),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("partsight=info"))
        .format_target(false)
        .init();
    let outcome = match Arguments::parse().command {
        Command::Demo(args) => demo::run(args),
        Command::Commission(args) => commission::run(*args),
        Command::Teach(args) => teach::run(args),
        Command::Check(args) => check::run(args),
        Command::Run(args) => run::run(*args),
        Command::Procedure(args) => procedure::run(args),
        Command::Report(args) => report::run(args),
        Command::Record(args) => record::run(args),
        Command::Qualify(args) => qualify::run(args),
        Command::Detect(args) => detect::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Discover(args) => discover::run(args),
        Command::Findings(args) => discover::findings::run(args),
        Command::TrainDiscovery(args) => discover::train::run(args),
        Command::Cosegment(args) => cosegment::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Completions(args) => manual::completions(args),
        Command::Man(args) => manual::man(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
