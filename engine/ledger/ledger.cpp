#include "engine/ledger/ledger.h"

#include <algorithm>
#include <atomic>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdlib>
#include <ranges>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/delta/commit.h"
#include "engine/delta/log.h"
#include "engine/ledger/content_filter.h"
#include "engine/ledger/record_store.h"

namespace freshet {
namespace {

/// Filesystems hand an inode out again, so many records may have it. Only the newest can be the file that has it now;
/// a few are taken because a source may span filesystems, and a file may have several names.
constexpr size_t kRecordsPerInode = 8;
constexpr size_t kSliceLookups = 2048;
/// A look-up in the index costs as much as reading dozens of records in order. So a batch of this many files first
/// reads the ledger's contents into a filter, unless the ledger is that much larger.
constexpr size_t kFilteredFiles = 32'768;
constexpr size_t kRecordsPerLookup = 32;

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && value[0] == '/' ? value : "";
}

bool needs_no_escape(std::string_view path) {
  return std::ranges::all_of(path, [](char c) { return static_cast<uint8_t>(c) < 0x80 && c != '\\'; });
}

}  // namespace

std::string_view name_of(BatchKind kind) {
  switch (kind) {
    case BatchKind::load:
      return "load";
    case BatchKind::reload:
      return "reload";
    case BatchKind::skip:
      return "skip";
    case BatchKind::adopt:
      return "adopt";
    case BatchKind::clean:
      return "clean";
    case BatchKind::reroot:
      return "reroot";
    case BatchKind::sync:
      return "sync";
    case BatchKind::refresh:
      return "refresh";
    case BatchKind::stream:
      return "stream";
  }
  return "other";
}

RowFates& RowFates::operator+=(const RowFates& more) {
  for (const auto& [name, count] : kRowFates) this->*count += more.*count;
  return *this;
}

std::string flow_folder(std::string_view id) { return formatted("{}/{}", kLedgerFolder, id); }

std::string state_folder(const std::string& state) {
  if (!state.empty()) return state;
  if (const std::string cache = from_environment("XDG_CACHE_HOME"); !cache.empty()) return cache + "/freshet";
  const std::string home = from_environment("HOME");
  return home.empty() ? "/var/cache/freshet" : home + "/.cache/freshet";
}

// The table's place is in the name because a copy has the same id, and may be loaded at the same time.
std::string cache_name(const DeltaTable& table, std::string_view id) {
  return formatted("{}-{:016x}", id, checksum(table.id(), checksum(table.storage().location())));
}

std::vector<KnownSource> sources_of(const DeltaTable& table) {
  std::vector<KnownSource> sources;
  for (Manifest& head : head_manifests(table)) sources.push_back(std::move(head.source));
  return sources;
}

bool has_lost_its_txn(const DeltaTable& table, const std::string& id) {
  if (!table.exists() || head_version(table, id) != 0) return false;
  // A first manifest may be that of a run that was killed, but a second proves a commit.
  const uint64_t proof = table.configuration().contains("delta.setTransactionRetentionDuration") ? 1 : 2;
  const Manifests manifests(table.storage(), id);
  return std::ranges::any_of(table.storage().list(manifests.folder()), [&](const StoredFile& file) {
    const int64_t version = version_in(file.name).value_or(0);
    return batch_of(version) >= proof && file.name.ends_with(".manifest") &&
           manifests.read(version).table_id == table.id();
  });
}

class Ledger::State {
 public:
  State(const DeltaTable& table, const std::string& id, const std::string& state, Access given)
      : store(table, id, state, given), access(given) {
    if (const int64_t version = head_version(table, id); version != 0) head = store.manifests().read(version);
    source = head.source;
    source.id = id;
    bookmark = head.bookmark;
  }

  void check_not_advanced(const DeltaTable& table) const {
    if (head_version(table, source.id) == head.mark.version) return;
    fail("another run has committed the source {} to {} meanwhile, so this batch was dropped; run again", source.id,
         printable(table.storage().location()));
  }

  /// Stores the next manifest, after all that it names.
  Manifest write_manifest(const DeltaTable& table, std::span<const FileRecord> records, BatchNote note,
                          unsigned threads) {
    if (access == Access::read_only) fail("the source {} was opened only to be read", source.id);
    check_not_advanced(table);
    note.batch = batch_of(head.mark.version) + 1;
    note.time_ms = now_ms();
    note.seen_version = table.version();
    std::vector<std::string> named = note.bad_files;
    for (const std::string& path : bookmark.files) {
      if (!std::ranges::contains(head.bookmark.files, path)) named.push_back(path);
    }
    if (!named.empty()) table.storage().sync_names(named);

    Manifest manifest{.parent = head.mark.version,
                      .table_id = table.id(),
                      .source = source,
                      .note = std::move(note),
                      .bookmark = bookmark};
    store.manifests().write(manifest, encode_run(records, manifest.note.batch, threads));
    return manifest;
  }

  /// Nothing if there are more than `most` records.
  std::optional<ContentFilter> read_contents(size_t most) {
    std::optional<ContentFilter> filter(std::in_place);
    RecordStore::Cursor(store).scan({}, [&](std::string_view, std::string_view value) {
      filter->add(handles_of(value).content);
      if (most-- == 0) filter.reset();
      return filter.has_value();
    });
    return filter;
  }

  void note_contents(std::span<const FileRecord> records) {
    if (!contents) return;
    for (const FileRecord& record : records) contents->add(content_handle(record.bytes, record.hashes));
  }

  RecordStore store;
  Access access;
  Manifest head;
  KnownSource source;
  Bookmark bookmark;
  /// Once made, it covers every record.
  std::optional<ContentFilter> contents;
  bool tried_contents = false;
};

class Ledger::Reader::State {
 public:
  RecordStore::Cursor cursor;
  std::string key;
};

Ledger::Reader::Reader(const Ledger& ledger) : state_(new State{RecordStore::Cursor(ledger.state_->store), {}}) {}

Ledger::Reader::~Reader() = default;

void Ledger::Reader::scan(std::string_view folder, std::string_view first,
                          const std::function<bool(const StoredRecord&)>& take) {
  std::string& start = state_->key;
  start.assign(folder).append(1, '\0').append(first);
  const std::string_view prefix(start.data(), folder.size() + 1);
  state_->cursor.scan(start, [&](std::string_view key, std::string_view value) {
    return key.starts_with(prefix) && take({folder, key.substr(prefix.size()), value});
  });
}

std::optional<FileRecord> Ledger::Reader::find(std::string_view path) {
  std::optional<FileRecord> found;
  assign_key(state_->key, path);
  state_->cursor.scan(state_->key, [&](std::string_view key, std::string_view value) {
    if (key == state_->key) found = stored_record(key, value).decode();
    return false;
  });
  return found;
}

std::vector<FileRecord> Ledger::Reader::find_by_inode(uint64_t inode) {
  std::vector<FileRecord> found;
  state_->cursor.follow(HandleKind::inode, inode, [&](std::string_view key, std::string_view value) {
    found.push_back(stored_record(key, value).decode());
    return found.size() < kRecordsPerInode;
  });
  return found;
}

std::optional<FileRecord> Ledger::Reader::find_by_content(const FileRecord& record) {
  std::optional<FileRecord> found;
  const uint64_t handle = content_handle(record.bytes, record.hashes);
  state_->cursor.follow(HandleKind::content, handle, [&](std::string_view key, std::string_view value) {
    FileRecord other = stored_record(key, value).decode();
    if (other.path != record.path && other.bytes == record.bytes && other.hashes == record.hashes) {
      found = std::move(other);
    }
    return !found;
  });
  return found;
}

Ledger::Ledger(const DeltaTable& table, const std::string& id, const std::string& state, Access access)
    : state_(std::make_unique<State>(table, id, state, access)) {}

Ledger::~Ledger() = default;

uint64_t Ledger::batches() const { return batch_of(state_->head.mark.version); }
const BatchNote& Ledger::last_note() const { return state_->head.note; }
const KnownSource& Ledger::source() const { return state_->source; }

const Bookmark& Ledger::bookmark() const { return state_->bookmark; }
void Ledger::set_bookmark(Bookmark bookmark) { state_->bookmark = std::move(bookmark); }

bool Ledger::empty() const {
  bool any = false;
  for_each([&](const StoredRecord&) {
    any = true;
    return false;
  });
  return !any;
}

void Ledger::set_source(KnownSource source) {
  source.id = state_->source.id;
  state_->source = std::move(source);
}

std::string Ledger::label(const FileRecord& record) const {
  std::string text;
  append_label(text, record);
  return text;
}

void Ledger::append_label(std::string& out, const FileRecord& record) const {
  freshet::append_label(out, state_->source, record);
}

void append_label(std::string& out, const KnownSource& source, const FileRecord& record) {
  if (!record.label.empty()) {
    out += record.label;
    return;
  }
  if (needs_no_escape(record.path)) {
    out += record.path;
  } else {
    out += escape_bytes(record.path);
  }
  // No path holds "//", and an id that could be taken for a generation follows one, so no two files get one label.
  const bool names_source = source.ordinal > 0;
  if (record.generation > 0 || (names_source && source.id.find_first_not_of("0123456789") == std::string::npos)) {
    out.append("//").append(std::to_string(uint64_t{record.generation} + 1));
  }
  if (names_source) out.append("//").append(source.id);
}

void Ledger::for_each(const std::function<bool(const StoredRecord&)>& take) const {
  RecordStore::Cursor(state_->store).scan({}, [&](std::string_view key, std::string_view value) {
    return take(stored_record(key, value));
  });
}

uint64_t Ledger::count_repeated(std::span<const FileRecord> read, unsigned threads) const {
  State& state = *state_;
  if (batches() > 0 && read.size() >= kFilteredFiles && !std::exchange(state.tried_contents, true)) {
    state.contents = state.read_contents(read.size() * kRecordsPerLookup);
  }
  boost::unordered_flat_set<uint64_t> seen(read.size());
  std::vector<std::pair<uint64_t, const FileRecord*>> firsts;
  std::atomic<uint64_t> repeated = 0;
  for (const FileRecord& record : read) {
    const uint64_t handle = content_handle(record.bytes, record.hashes);
    if (handle == 0 || record.rows == 0 || record.state != FileState::loaded) continue;
    if (!seen.insert(handle).second) {
      ++repeated;
    } else if (batches() > 0 && (!state.contents || state.contents->may_hold(handle))) {
      firsts.emplace_back(handle, &record);
    }
  }
  std::ranges::sort(firsts);  // The index is read in its own order.
  const auto slices = firsts | std::views::chunk(kSliceLookups);
  for_each_index(slices.size(), threads, [&](size_t slice) {
    Reader reader(*this);
    for (const auto& [handle, record] : slices[slice]) repeated += reader.find_by_content(*record).has_value();
  });
  return repeated;
}

std::vector<BatchNote> Ledger::history(size_t limit) const {
  std::vector<BatchNote> notes;
  if (limit == 0) return notes;
  state_->store.manifests().walk_history(state_->head.mark.version, [&](BatchNote& note) {
    notes.push_back(std::move(note));
    return notes.size() < limit;
  });
  std::ranges::reverse(notes);
  return notes;
}

std::string Ledger::bad_folder() const {
  return formatted("{}/bad/{}", state_->store.manifests().folder(), batches() + 1);
}

bool Ledger::commit(DeltaTable& table, Transaction transaction, std::span<const FileRecord> records, BatchNote note,
                    unsigned threads) {
  std::array<Batch, 1> batches = {{{*this, records, std::move(note)}}};
  return commit(table, std::move(transaction), batches, threads);
}

bool Ledger::commit(DeltaTable& table, Transaction transaction, std::span<Batch> batches, unsigned threads) {
  std::vector<Manifest> manifests;
  for (Batch& batch : batches) {
    State& state = *batch.ledger.state_;
    manifests.push_back(state.write_manifest(table, batch.records, std::move(batch.note), threads));
    transaction.app_versions[formatted("{}{}", kAppPrefix, state.source.id)] = manifests.back().mark.version;
  }
  const auto remove_manifests = [&] {
    for (const Manifest& manifest : manifests) {
      table.storage().remove(Manifests(table.storage(), manifest.source.id).manifest_path(manifest.mark.version));
    }
  };
  const Manifest& first = manifests.front();
  bool committed = false;
  try {
    committed = table.commit(transaction);
  } catch (const Error& error) {
    if (commit_was_refused(table, first.note.seen_version, error)) remove_manifests();
    throw;
  }
  // Where a link can report failure after it was made, the "other" commit is this one.
  if (!committed && head_version(table, first.source.id) != first.mark.version) {
    remove_manifests();
    for (const Batch& batch : batches) batch.ledger.state_->check_not_advanced(table);
    return false;
  }
  for (auto [batch, manifest] : std::views::zip(batches, manifests)) {
    State& state = *batch.ledger.state_;
    state.store.set_head(manifest.mark.version);
    state.head = std::move(manifest);
    state.note_contents(batch.records);
  }
  return true;
}

void Ledger::assume(std::span<const FileRecord> records) {
  state_->store.assume(encode_run(records, batches() + 1).view());
  state_->note_contents(records);
}

}  // namespace freshet
