#pragma once

// What a driver and its tasks tell each other. A message is one line that names the release and this format, and then a
// Zstandard frame with the members of its struct in order. Only the release that wrote a message reads it, so these
// structs, and all that they hold, may change freely. A file goes by its index in the batch.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/discovery/listing.h"
#include "engine/ingest/scatter/cloud_access.h"
#include "engine/ingest/table_destination.h"
#include "engine/ledger/batch_note.h"

namespace freshet {

struct ListOrder {
  Selection selection;
  /// PlanSettings::wait_for.
  std::string marker;
  IoMode io = IoMode::automatic;
  /// ScatterSettings::listing_files.
  uint64_t files = 0;
};

/// A Job, but for its files.
struct BuildOrder {
  RowRules rules;
  std::optional<RowRules> table_rules;
  std::optional<SieveRules> sieve;
  ReadSettings read;
  Resources resources;
  uint32_t reading = 0;
  bool patient = true;
  /// Its id and ordinal.
  KnownSource source;

  std::string table;
  /// The driver's lock, whose file shows that a task sees the same table.
  std::string lock;
  TableLayout layout;
  std::string bad_folder;
  /// The batch's, if the tasks redo work.
  Evidence evidence;
};

/// What all the tasks of a round share.
struct TaskBrief {
  std::string root;
  CloudAccess access;
  std::variant<ListOrder, BuildOrder> order;
};

struct ListTask {
  std::vector<ListingPart> parts;
  /// For a bucket, which has no folders to miss: an object that the driver has seen there, or nothing.
  std::string witness;
};

struct BuildTask {
  /// Rising.
  std::vector<uint32_t> indexes;
  std::vector<WorkFile> files;
};

struct ListReply {
  struct File {
    std::string name;
    uint64_t inode = 0;
    FileStat stat;
  };
  /// A ListedBatch.
  struct Folder {
    std::string path;
    bool has_marker = false;
    std::vector<File> files;
  };
  struct Held {
    std::string path;
    Omission why = Omission::unreadable;
    int error = 0;
  };

  std::vector<Folder> folders;
  std::vector<Held> held;
  /// What the task did not get to.
  std::vector<ListingPart> left;
  /// The witness and the parts' folders, if they are not there.
  std::vector<std::string> unseen;
};

struct BuildReply {
  /// The records have no paths.
  std::vector<FileRecord> loaded;
  std::vector<uint32_t> loaded_indexes;
  std::vector<Hold> holds;
  uint64_t bytes_read = 0;
  Tally tally;
  Breaches breaches;
  /// An Evidence, which is far smaller as a message.
  std::string evidence;
  bool saw_rows = false;
  bool is_built = true;
  TableDestination::Files files;
};

struct TaskFailure {
  Exit exit = Exit::failed;
  std::string message;
  int system_code = 0;
};

struct TaskReply {
  std::string host;
  /// By the worker's clock.
  int64_t ended_ns = 0;
  std::variant<TaskFailure, ListReply, BuildReply> result;
};

/// For TaskBrief, ListTask, BuildTask, TaskReply and Evidence.
template <typename Message>
std::string pack_message(const Message& message);
/// Throws if it is damaged, or another release's. An Evidence is good only for merging into another.
template <typename Message>
Message unpack_message(std::string_view bytes);

}  // namespace freshet
