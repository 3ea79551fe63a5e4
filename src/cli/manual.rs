//! `partsight completions` and `partsight man`, both made from the arguments' own definitions.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::Arguments;
use super::terminal::say;

#[derive(clap::Args)]
pub struct CompletionArgs {
    /// The shell to print a script for
    shell: Shell,
}

#[derive(clap::Args)]
pub struct ManArgs {
    /// Where to write a page for each command, such as ~/.local/share/man/man1
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
}

pub fn completions(args: CompletionArgs) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Arguments::command(), env!("CARGO_PKG_NAME"), &mut script);
    say(String::from_utf8(script)?.trim_end());
    Ok(())
}

pub fn man(ManArgs { out }: ManArgs) -> Result<()> {
    let written = fs::create_dir_all(&out).and_then(|()| clap_mangen::generate_to(Arguments::command(), &out));
    written.with_context(|| format!("{}: can't be written", out.display()))
}
