#pragma once

// What a connector gives, and what takes it. Connectors know their source and nothing of Delta; the sink knows the
// table and nothing of any source.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"
#include "engine/columns/column.h"
#include "engine/ledger/bookmark.h"

namespace freshet {

/// What a source's rows look like from now on.
struct SourceShape {
  /// A structure, under the source's own names. The sink makes them fit a table.
  Type columns;
  /// The names in the source's primary key, if it has one. SyncSettings::key overrides it.
  std::vector<std::string> key;
  /// The column that orders the changes to one key, such as a cursor. If empty, Changes::time_us does.
  std::string sequence;
  /// True for a table, where a column that is absent was dropped. False for records that name only what they hold.
  bool is_complete = true;
  /// Whether a key may have several rows, of which the one that is highest in the sequence counts. Null is lowest.
  bool repeats_keys = false;

  bool operator==(const SourceShape&) const = default;
};

enum class ChangeKind : uint8_t {
  /// The key is new to the source, as far as the connector knows. If the table has it all the same, it is an update.
  insert,
  /// Updates the key's row, or inserts one.
  update,
  /// Only the key's columns count, and the sequence column if it is not null.
  remove,
  /// No change: all of a row as it was before the update that follows, which left its key alone. Only for a sink that
  /// `wants_old_rows`.
  old_row,
};

/// A run of changes in the source's order, of some hundreds of kB. It may span transactions, or be part of one.
struct Changes {
  explicit Changes(const Type& columns) : rows(columns) {}

  /// Sealed, and of the shape's columns. Strings are UTF-8, and decimals within their precision.
  Column rows;
  /// One a row; or none, if all are updates.
  std::vector<ChangeKind> kinds;
  /// When each change was committed, in microseconds since 1970: one a row, or one for all. It is the same throughout
  /// a transaction and higher in each later one. Where the source does not say, it is the time of the read. In a scan
  /// it may be left empty.
  std::vector<int64_t> time_us;

  /// A value that an update left as it was, and that the source did not send. It is null in `rows`.
  struct Unchanged {
    uint32_t row;
    uint32_t column;
  };
  /// In the order of rows.
  std::vector<Unchanged> unchanged;
  /// The updates that changed their row's key. The row before each is the removal of the old key, whose values are
  /// those that `unchanged` means.
  std::vector<uint32_t> moved;

  /// Values that no column can hold, such as a date of `infinity`. They are null in `rows`.
  struct Rescued {
    uint32_t row;
    /// The members of a JSON object, without its braces.
    std::string members;
  };
  /// In the order of rows, each once.
  std::vector<Rescued> rescued;

  /// Adds to `rescued` a column's value, as JSON.
  void rescue(size_t row, std::string_view column, std::string_view json);
  /// The same for a text, which is UTF-8.
  void rescue_text(size_t row, std::string_view column, std::string_view text);

  /// Seals the rows and gives them to `take`, if there are any, and starts over.
  void hand_to(const auto& take) {
    if (rows.length == 0) return;
    rows.seal();
    take(*this);
    clear();
  }

  /// Empties it, and keeps its memory.
  void clear() {
    rows.truncate(0);
    kinds.clear();
    time_us.clear();
    unchanged.clear();
    moved.clear();
    rescued.clear();
  }
};

/// Says that the rows which follow are all that the source now has in some range, each key once.
struct Scan {
  /// Of the read, as Changes::time_us.
  int64_t time_us = 0;
  /// One row of the sequence column's type: the range is the rows from this value up, and those where it is null. The
  /// whole source if unset.
  std::optional<Column> from;
  /// Whether the rows hold only the key's columns, in the key's order, and so change none.
  bool keys_only = false;
  /// Whether a key of the table that is in the range and not among the rows was deleted.
  bool removes_others = false;
  /// The columns that the source has gained since the last scan, and that a log may have brought to the table already.
  std::vector<std::string> new_columns;
};

/// Thrown by a sink's commit, which stored nothing, when a log seems to leave two rows with one --key. Only the source
/// can tell whether it has both, since one may have gone unlogged.
class SharedKey : public Error {
 public:
  SharedKey() : Error(Exit::failed, "its log seemed to leave two rows with one key") {}
};

/// Gathers changes, within the memory that it was given, and applies them to the table in one commit with the source's
/// position. What is not committed when it is destroyed is dropped. One thread calls it.
///
/// A change that the table already reflects changes nothing, so reading some rows again is harmless. A table without a
/// key takes every row as a new one, except those of a Scan that it already has.
class ChangeSink {
 public:
  virtual ~ChangeSink() = default;

  /// That of the last commit. Its bytes are empty on a first run and in a full refresh.
  virtual const Bookmark& bookmark() const = 0;
  /// The columns that the table has of this source, under the source's names. Empty when `bookmark` is.
  virtual Type known_columns() const = 0;

  /// Comes before any change, and again whenever the source's columns change, also between commits. Throws, with exit
  /// status 3, if the table cannot follow.
  virtual void describe(const SourceShape& shape) = 0;
  /// The key in use for the shape last described, under the source's names. Empty if there is none.
  virtual std::vector<std::string> key() const = 0;
  /// Whether, for that shape, only its old values tell which row an update is of.
  virtual bool wants_old_rows() const = 0;

  /// A hint that changes are on their way, so that the wait for them can be put to use.
  virtual void expect_changes() = 0;
  /// May take the buffers out of `changes`, and leaves it cleared. It encodes or sorts on other threads where it can.
  virtual void add(Changes& changes) = 0;
  /// Removes every row, after the changes so far and before the next.
  virtual void truncate(int64_t time_us) = 0;
  /// A scan lasts until the next commit, and no other change comes between the last commit and it. A snapshot is a scan
  /// of everything that removes others.
  virtual void begin_scan(const Scan& scan) = 0;
  /// Keeps a record that can be no row, for `freshet bad`. `place` is its page or position.
  virtual void reject(std::string_view place, std::string_view record, std::string_view reason) = 0;

  /// Whether so much is gathered that the connector should commit at the end of the source's transaction. Cheap.
  virtual bool is_due() const = 0;
  /// Returns once the changes and `bookmark` are durable. If neither the rows, the schema nor the bookmark's bytes
  /// would change, it writes nothing.
  virtual void commit(const Bookmark& bookmark) = 0;
  /// The same, but a new bookmark alone is no reason to write.
  virtual void commit_changes(const Bookmark& bookmark) = 0;
  /// Whether the last commit left keys as they were, because rows below the scan's range may outrank those that it had.
  virtual bool needs_whole_scan() const = 0;
};

}  // namespace freshet
