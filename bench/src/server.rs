//! The language server: how long an edit waits for its diagnostics, and what many edits leave behind.
//!
//! A user waits for the clock, so these are elapsed times, for the peers too.

mod editor;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use self::editor::Editor;
use crate::Result;
use crate::generate::X86_64;
use crate::growth::inputs;

const USUAL_LINES: usize = 5_000;
const USUAL_FILES: usize = 100;
const EDITS: u32 = 10_000;

pub(crate) struct Bench {
    asmlens: PathBuf,
    folder: PathBuf,
    runs: u32,
}

impl Bench {
    pub(crate) fn new(asmlens: &Path, folder: &Path, runs: u32) -> Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self { asmlens: fs::canonicalize(asmlens)?, folder: fs::canonicalize(folder)?, runs })
    }

    /// Prints a Markdown table for `files`. Without any, takes the standard ones, and measures memory.
    pub(crate) fn race(&self, files: &[PathBuf], target: &str) -> Result<()> {
        let standard = [
            self.write("usual/functions.s", &functions(USUAL_LINES)?)?,
            self.write("c/inline-asm.c", include_str!("../inputs/inline-asm.c"))?,
        ];
        println!("\nFrom an edit to its diagnostics: elapsed time, best of {}.\n", self.runs);
        println!("| Input | Lines | asmlens | Peer | Its time | Share |");
        println!("| --- | --- | --- | --- | --- | --- |");
        for file in if files.is_empty() { &standard } else { files } {
            let (file, prefix) = (fs::canonicalize(file)?, target.replace("armv7", "arm"));
            let (peer, options) = match file.extension().and_then(|end| end.to_str()) {
                Some("s") => ("as", &[][..]),
                Some("S") => ("gcc", &["-c"][..]),
                _ => ("gcc", &["-E"][..]),
            };
            let mut command = Command::new(format!("{prefix}-{peer}"));
            command.args(options).arg(&file).args(["-o", "/dev/null"]).stderr(Stdio::null());
            let mut editor = self.open(&file, target)?;
            let (mut ours, mut theirs) = (Duration::MAX, Duration::MAX);
            for _ in 0..self.runs {
                ours = ours.min(time(|| editor.edit())?);
                let mut succeeds =
                    || Ok(command.status()?.success().then_some(()).ok_or("the peer fails")?);
                theirs = theirs.min(time(&mut succeeds)?);
            }
            let name = file.file_name().unwrap_or_default().display();
            let (lines, peer) =
                (fs::read_to_string(&file)?.lines().count(), [&[peer], options].concat().join(" "));
            let share = ours.div_duration_f64(theirs);
            println!("| {name} | {lines} | {ours:.1?} | {peer} | {theirs:.1?} | {share:.2}x |");
        }
        if files.is_empty() { self.memory(&standard[0]) } else { Ok(()) }
    }

    fn memory(&self, file: &Path) -> Result<()> {
        println!("\n| Edits, with a hover after every tenth | Resident memory |\n| --- | --- |");
        let mut editor = self.open(file, X86_64)?;
        for count in 1..=EDITS {
            editor.edit()?;
            if count % 10 == 0 {
                editor.ask("hover")?;
            }
            if [EDITS / 100, EDITS / 10, EDITS].contains(&count) {
                println!("| {count} | {:.1} MB |", editor.memory("VmRSS")?);
            }
        }
        Ok(())
    }

    /// Prints a Markdown table of each job at its usual size, and at ten times that.
    pub(crate) fn growth(&self) -> Result<()> {
        println!(
            "\n| After an edit | Usual input | Its cost | Ten times as much | Time | Memory |"
        );
        println!("| --- | --- | --- | --- | --- | --- |");
        for method in
            ["diagnostics", "hover", "completion", "documentSymbol", "references", "rename"]
        {
            self.print_growth(method, &format!("{USUAL_LINES} lines"), |factor| {
                let text = functions(USUAL_LINES * factor)?;
                self.open(&self.write(&format!("lines-{factor}/a.s"), &text)?, X86_64)
            })?;
        }
        for method in ["diagnostics", "rename"] {
            self.print_growth(
                method,
                &format!("{USUAL_FILES} open files that share a name"),
                |factor| {
                    let shared = self.write(&format!("files-{factor}/shared.s"), "\nSIZE = 8\n")?;
                    let mut editor = self.open(&shared, X86_64)?;
                    for index in 0..USUAL_FILES * factor {
                        let text = format!(".include \"shared.s\"\nSIZE = {index}\n.long SIZE\n");
                        editor.open(&self.write(&format!("files-{factor}/{index}.s"), &text)?)?;
                    }
                    Ok(editor)
                },
            )?;
        }
        Ok(())
    }

    fn print_growth(
        &self,
        method: &str,
        usual: &str,
        start: impl Fn(usize) -> Result<Editor>,
    ) -> Result<()> {
        let cost = |factor| -> Result<_> {
            let (mut editor, mut best) = (start(factor)?, Duration::MAX);
            for _ in 0..self.runs {
                let edit = time(|| editor.edit())?;
                best = best.min(if method == "diagnostics" {
                    edit
                } else {
                    time(|| editor.ask(method))?
                });
            }
            Ok((best, editor.memory("VmHWM")?))
        };
        let (small, large) = (cost(1)?, cost(10)?);
        let (time, memory) = (large.0.div_duration_f64(small.0), large.1 / small.1);
        let [small, large] = [small, large].map(|(time, peak)| format!("{time:.1?}, {peak:.0} MB"));
        println!("| {method} | {usual} | {small} | {large} | {time:.1}x | {memory:.1}x |");
        Ok(())
    }

    fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(&path, text)?;
        Ok(path)
    }

    fn open(&self, file: &Path, target: &str) -> Result<Editor> {
        let mut editor = Editor::start(&self.asmlens, &file.with_file_name(""), target)?;
        editor.open(file)?;
        Ok(editor)
    }
}

fn time(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}

/// Whole functions with one statement on each line, in about so many lines. The second has a label.
fn functions(lines: usize) -> Result<String> {
    let text = |count| -> Result<String> {
        let mut bytes = Vec::new();
        inputs::many_functions(&mut bytes, count)?;
        Ok(String::from_utf8(bytes)?.replacen("; ", ";", 1).replace("; ", "\n\t"))
    };
    text((100 * lines).div_ceil(text(100)?.lines().count()) as u32)
}
