//! Which open file to check next, and which diagnostics the editor has yet to hear of.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use asmlens_project::{Dependencies, Monitor};
use lsp_types::{Diagnostic, PublishDiagnosticsParams, Uri};

use crate::check::Findings;
use crate::snapshot::Snapshot;

/// The least time between two looks at the disk. Few editors can watch files outside their root.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Looking takes no more than one part in this many of the time.
const POLL_SHARE: u32 = 100;

/// A check that failed is tried again after twice as long each time, up to this: the compiler or
/// the header that it lacked may have come.
const MAX_RETRY_INTERVAL: Duration = Duration::from_secs(64);

/// Trying again takes no more than one part in this many of the time.
const RETRY_SHARE: u32 = 10;

/// Every file goes by its real path.
#[derive(Default)]
pub(crate) struct Schedule {
    checked: BTreeMap<PathBuf, Checked>,
    /// The files to check, the most urgent last.
    queue: Vec<PathBuf>,
    running: Option<(PathBuf, Monitor)>,
    started: Option<Instant>,
    published: BTreeMap<PathBuf, PublishDiagnosticsParams>,
    /// The files whose diagnostics may differ from those.
    unpublished: BTreeSet<PathBuf>,
    next_poll: Option<Instant>,
}

#[derive(Default)]
struct Checked {
    findings: Arc<Findings>,
    dependencies: Dependencies,
    /// After a failure, when to try again, and how long the wait is.
    retry: Option<(Instant, Duration)>,
}

impl Schedule {
    /// Notes that the text at `path` is new. The running check may have read the old.
    pub(crate) fn changed(&mut self, path: &Path, is_checked: bool) {
        self.cancel();
        let mut readers = Vec::new();
        for (reader, checked) in self.checked.iter_mut().filter(|it| it.0 != path) {
            // Their positions are those of the old text.
            if checked.findings.by_file.contains_key(path) {
                Arc::make_mut(&mut checked.findings).by_file.remove(path);
            }
            readers.extend(checked.dependencies.contains(path).then(|| reader.clone()));
        }
        readers.iter().for_each(|reader| self.enqueue(reader));
        self.queue.retain(|it| it != path);
        if is_checked {
            self.queue.push(path.into());
        } else {
            let old = self.checked.remove(path).unwrap_or_default();
            self.unpublished.extend(old.findings.by_file.keys().cloned().chain([path.into()]));
        }
    }

    /// Stops the running check, and puts its file back in the queue.
    pub(crate) fn cancel(&mut self) {
        if let Some((running, monitor)) = self.running.clone().filter(|it| !it.1.is_cancelled()) {
            monitor.cancel();
            self.enqueue(&running);
        }
    }

    fn enqueue(&mut self, path: &Path) {
        if !self.queue.iter().any(|it| it == path) {
            self.queue.insert(0, path.into());
        }
    }

    /// The next file to check, unless a check is under way.
    pub(crate) fn start(&mut self) -> Option<(PathBuf, Monitor)> {
        self.running.is_none().then_some(())?;
        self.started = Some(Instant::now());
        Some(self.running.insert((self.queue.pop()?, Monitor::default())).clone())
    }

    /// Takes in what the running check found, and gives the lines that are new in its log.
    pub(crate) fn finish(&mut self, findings: Findings) -> Vec<String> {
        let Some((path, monitor)) = self.running.take().filter(|it| !it.1.is_cancelled()) else {
            return Vec::new();
        };
        let old = self.checked.remove(&path).unwrap_or_default();
        let news =
            findings.log.iter().filter(|it| !old.findings.log.contains(it)).cloned().collect();
        let files = old.findings.by_file.keys().chain(findings.by_file.keys()).cloned();
        self.unpublished.extend(files.chain([path.clone()]));
        let wait = old.retry.map_or(POLL_INTERVAL, |it| it.1 * 2).min(MAX_RETRY_INTERVAL);
        let wait = wait.max(self.started.map_or(wait, |it| it.elapsed() * RETRY_SHARE));
        let retry = findings.has_failed.then(|| (Instant::now() + wait, wait));
        let (findings, dependencies) = (Arc::new(findings), monitor.dependencies());
        self.checked.insert(path, Checked { findings, dependencies, retry });
        self.next_poll.get_or_insert_with(|| Instant::now() + POLL_INTERVAL);
        news
    }

    /// Whether the findings for `path` are about to change.
    pub(crate) fn is_due(&self, path: &Path) -> bool {
        let running = self.running.iter().filter(|it| !it.1.is_cancelled());
        self.queue.iter().chain(running.map(|it| &it.0)).any(|it| it == path)
    }

    pub(crate) fn findings(&self, path: &Path) -> Option<&Arc<Findings>> {
        Some(&self.checked.get(path)?.findings)
    }

    /// How long until the next look at the disk, if any file depends on it.
    pub(crate) fn time_to_poll(&self) -> Option<Duration> {
        Some(self.next_poll?.saturating_duration_since(Instant::now()))
    }

    /// Queues the files whose inputs have changed on the disk, and says whether one that failed is
    /// among them.
    pub(crate) fn poll(&mut self) -> bool {
        let start = Instant::now();
        let is_stale = |it: &Checked| {
            it.retry.is_some_and(|(time, _)| time <= start) || it.dependencies.have_changed()
        };
        let stale = self.checked.iter().filter(|(path, it)| !self.is_due(path) && is_stale(it));
        let stale = Vec::from_iter(stale.map(|(path, it)| (path.clone(), it.retry.is_some())));
        stale.iter().for_each(|(path, _)| self.enqueue(path));
        let wait = POLL_INTERVAL.max(start.elapsed() * POLL_SHARE);
        self.next_poll = (!self.checked.is_empty()).then(|| Instant::now() + wait);
        stale.iter().any(|&(_, has_failed)| has_failed)
    }

    /// What has changed since the last call. A file gets the findings of every check that reached it.
    pub(crate) fn news(&mut self, snapshot: &Snapshot) -> Vec<PublishDiagnosticsParams> {
        let mut news = Vec::new();
        for path in std::mem::take(&mut self.unpublished) {
            // Its own last check may be of an older text. The next one brings it back here.
            if self.is_due(&path) {
                continue;
            }
            let (document, old) = (snapshot.documents.get(&path), self.published.remove(&path));
            let (diagnostics, uri) = self.diagnostics(&path);
            let uris = [document.map(|it| &it.uri), old.as_ref().map(|it| &it.uri), uri];
            let Some(uri) = uris.into_iter().flatten().next().cloned() else { continue };
            let version = document.map(|it| it.version);
            let new = PublishDiagnosticsParams { uri, version, diagnostics };
            if old.as_ref() != Some(&new) {
                news.push(new.clone());
            }
            if document.is_some() || !new.diagnostics.is_empty() {
                self.published.insert(path, new);
            }
        }
        news
    }

    fn diagnostics(&self, path: &Path) -> (Vec<Diagnostic>, Option<&Uri>) {
        let own = self.checked.get(path);
        let others = self.checked.iter().filter(|it| it.0 != path).map(|it| it.1);
        let (mut all, mut uri) = (Vec::<Diagnostic>::new(), None);
        for (name, list) in
            own.into_iter().chain(others).flat_map(|it| it.findings.by_file.get(path))
        {
            let is_new = |new: &&Diagnostic| {
                !all.iter().any(|it| it.range == new.range && it.message == new.message)
            };
            let new: Vec<_> =
                list.iter().map(|it| &it.diagnostic).filter(is_new).cloned().collect();
            all.extend(new);
            uri = Some(name);
        }
        (all, uri)
    }
}
