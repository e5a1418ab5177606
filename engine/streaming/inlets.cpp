#include "engine/streaming/inlets.h"

#include <algorithm>

#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/ingest/source_identity.h"
#include "engine/ingest/stream_guard.h"
#include "engine/ingest/table_source.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

constexpr Duration kLongestLookGap = std::chrono::seconds(2);

std::string right_id(const std::string& left_id) {
  constexpr size_t kLongestStem = 58;
  return left_id.substr(0, kLongestStem) + "-right";
}

LoadSettings settings_for(const StreamState& state, size_t side) {
  const StreamRequest& request = state.request();
  LoadSettings settings = request.settings;
  settings.resources.memory_bytes = state.budget().reading_bytes;
  // A table that lies in a source's folder is not among its files.
  for (const std::string& table :
       {request.stream.lookup.table, side == 0 ? request.stream.right : request.settings.source}) {
    if (!table.empty() && is_delta_table(table))
      settings.selection.excluded_folders.push_back(canonical_location(table));
  }
  if (side == 0) return settings;
  settings.source = request.stream.right;
  if (const LoadSettings* own = request.stream.join.right_reading.get()) {
    std::vector<std::string> excluded = std::move(settings.selection.excluded_folders);
    settings.selection = own->selection;
    settings.selection.excluded_folders = std::move(excluded);
    settings.read = own->read;
    settings.schema = own->schema;
    settings.plan.wait_for = own->plan.wait_for;
    settings.plan.modified_after_ns = own->plan.modified_after_ns;
    settings.plan.modified_before_ns = own->plan.modified_before_ns;
    settings.stored_options = own->stored_options;
    settings.reading_options = own->reading_options;
  }
  // A queue's messages are for one reader.
  settings.watch.discovery.queue.clear();
  if (settings.watch.discovery.mode >= DiscoveryMode::sqs) settings.watch.discovery.mode = DiscoveryMode::listing;
  settings.watch.discovery.wants_events = false;
  return settings;
}

std::unique_ptr<Inlet> open_inlet(const StreamRequest& request, const LoadSettings& settings, Access access,
                                  Progress& progress) {
  const std::string& source = settings.source;
  const bool is_table = is_delta_table(source);
  if (!is_table && !is_begun_table(source)) return open_folder_inlet(settings, request.follows, access, progress);
  if (request.kind == StreamKind::load) fail_source_is_table(source);
  if (!is_table && request.follows && access == Access::read_write) {
    progress.say(formatted("waiting for the first commit of {}", printable(source)));
    for (Backoff backoff(kStopCheckInterval, kLongestLookGap); !is_delta_table(source);) {
      if (!sleep_unless_stopped(backoff.next(), progress.stop)) throw Stopped();
    }
  }
  return open_table_inlet(settings, request.stream.source_changes, request.follows, access, progress);
}

/// Each side cleans away what it has read, whether or not the other has.
void check_cleans_apart(const LoadSettings& left, const LoadSettings& right, const JoinSettings& join) {
  if (left.clean.mode == CleanMode::off || join.right_reading ||
      canonical_location(left.source) != canonical_location(right.source))
    return;
  fail(Exit::usage,
       "both sides read the files of {}, so cleanSource could take one away before the other side has read it; leave "
       "it off",
       printable(left.source));
}

void check_is_alone(const StreamRequest& request, Inlet& first) {
  const std::string& table = request.settings.table;
  const std::string& id = first.ledger().source().id;
  for (const KnownSource& other : sources_of(first.table())) {
    if (other.id == id || (other.id == right_id(id) && other.ordinal > 0)) continue;
    fail(Exit::usage,
         "{} has the source {} ({}), and a stream's state covers only its own, so it needs a table to itself. If that "
         "source has moved, give --source-id {}. {}",
         printable(table), other.id, printable(other.root), shell_word(other.id), way_to_start_again(table));
  }
  if (is_stream(first.ledger())) return;
  const auto loaded_files = [](const BatchNote& note) { return note.kind == BatchKind::load && note.rows > 0; };
  if (request.kind == StreamKind::load ? !first.table().files().empty()
                                       : std::ranges::any_of(first.ledger().history(), loaded_files)) {
    fail(Exit::usage, "{} has rows that were loaded without {}, which a stream's state would know nothing of. {}",
         printable(table), request.kind == StreamKind::load ? "--dedupe" : "this stream", way_to_start_again(table));
  }
}

/// The right side goes by its id, so another folder would be taken for the same one moved.
void check_same_right(const StreamRequest& request, const DeltaTable& table, const LoadSettings& right) {
  const std::vector<KnownSource> known = sources_of(table);
  const KnownSource* source = find_source(known, right.source_id, {});
  if (source == nullptr || !request.settings.source_id.empty()) return;
  const std::string root = is_delta_table(right.source) ? canonical_location(right.source)
                                                        : resolve_source(right.source, right.selection).root;
  if (root == source->root) return;
  fail(Exit::usage,
       "the definition has changed: the join into {} began with {} as RIGHT. If that has only moved, give --source-id "
       "{}. {}",
       printable(request.settings.table), printable(source->root), shell_word(known.front().id),
       way_to_start_again(request.settings.table));
}

}  // namespace

std::vector<std::unique_ptr<Inlet>> open_inlets(StreamState& state, Access access, Progress& progress) {
  const StreamRequest& request = state.request();
  std::vector<std::unique_ptr<Inlet>> inlets;
  Inlet& first = *inlets.emplace_back(open_inlet(request, settings_for(state, 0), access, progress));
  request.has_state() ? check_is_alone(request, first) : check_is_no_stream(static_cast<FolderInlet&>(first).flow());
  state.begin(first.table(), first.ledger());
  if (request.kind != StreamKind::join) return inlets;

  LoadSettings right = settings_for(state, 1);
  right.source_id = right_id(first.ledger().source().id);
  check_same_right(request, first.table(), right);
  check_cleans_apart(request.settings, right, request.stream.join);
  inlets.push_back(open_inlet(request, right, access, progress));
  return inlets;
}

}  // namespace freshet
