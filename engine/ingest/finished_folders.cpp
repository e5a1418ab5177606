#include "engine/ingest/finished_folders.h"

#include "engine/ledger/wire.h"

namespace freshet {
namespace {

constexpr std::string_view kFoldersKind = "freshet folders 1\n";

/// Of all that decides which names a folder gives.
uint64_t fingerprint(const Flow& flow) {
  const Selection& selection = flow.settings().selection;
  WireWriter out;
  for (const std::string& text : {flow.table().id(), flow.root(), selection.source_glob, selection.only_file,
                                  selection.ignored_segment_regex.value_or("/"), flow.settings().plan.wait_for}) {
    out.text(text);
  }
  out.number(selection.follow_links);
  out.number(selection.recursive);
  for (const std::vector<std::string>* texts : {&selection.globs, &selection.excluded_folders}) {
    out.number(texts->size());
    for (const std::string& text : *texts) out.text(text);
  }
  return checksum(out.view());
}

/// Whether this batch led to the ledger's last, which it has not if the log was taken back.
bool is_ancestor(const Ledger& ledger, uint64_t batch, int64_t time_ms) {
  if (batch == 0 || batch > ledger.batches()) return false;
  const BatchNote note = ledger.history(ledger.batches() - batch + 1).front();
  return note.batch == batch && note.time_ms == time_ms;
}

}  // namespace

FinishedFolders::FinishedFolders(Flow& flow) : flow_(flow), path_(flow_folder(flow.ledger().source().id) + "/folders") {
  const std::string sealed = flow.storage().read(path_).value_or("");
  const std::optional<std::string_view> body = unseal(kFoldersKind, sealed);
  if (!body) return;
  WireReader in(*body);
  if (in.fixed() != fingerprint(flow)) return;
  const uint64_t batch = in.number();
  if (!is_ancestor(flow.ledger(), batch, static_cast<int64_t>(in.number()))) return;
  while (!in.done()) {
    Folder& folder = finished_[std::string(in.text())];
    folder.version = in.version();
    for (uint64_t left = in.number(); left > 0; --left) folder.subfolders.emplace_back(in.text());
  }
}

std::optional<std::vector<std::string>> FinishedFolders::find(std::string_view folder, const FileVersion& version) {
  const auto found = finished_.find(folder);
  if (found == finished_.end() || found->second.version != version) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  seen_.insert(*found);
  return found->second.subfolders;
}

void FinishedFolders::saw(const ListedBatch& batch, bool all_known) {
  const std::scoped_lock lock(mutex_);
  if (!all_known || !batch.complete || !batch.version) {
    unfinished_.emplace(batch.folder);
  } else if (!seen_.contains(batch.folder)) {
    Folder folder{*batch.version, {batch.subfolders.begin(), batch.subfolders.end()}};
    seen_.emplace(batch.folder, std::move(folder));
  }
}

void FinishedFolders::end_listing(bool whole, bool keep) {
  for (const std::string& folder : unfinished_) seen_.erase(folder);
  if (whole && seen_ != finished_) {
    finished_.swap(seen_);
    if (keep && flow_.ledger().batches() > 0) store();
  }
  seen_.clear();
  unfinished_.clear();
}

void FinishedFolders::store() const {
  WireWriter out;
  out.fixed(fingerprint(flow_));
  out.number(flow_.ledger().batches());
  out.number(flow_.ledger().last_note().time_ms);
  for (const auto& [path, folder] : finished_) {
    out.text(path);
    out.version(folder.version);
    out.number(folder.subfolders.size());
    for (const std::string& name : folder.subfolders) out.text(name);
  }
  flow_.storage().put(path_, seal(kFoldersKind, out.view()));
}

}  // namespace freshet
