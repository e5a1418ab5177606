#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/delta/delta_table.h"
#include "engine/ledger/batch_note.h"
#include "engine/ledger/bookmark.h"
#include "engine/ledger/file_record.h"

namespace freshet {

/// A read-only user takes no lock and writes nothing to the table or to the state folder.
enum class Access { read_only, read_write };

/// The sources that have committed to a table, in the order in which they came.
std::vector<KnownSource> sources_of(const DeltaTable& table);

/// Whether the log has no `txn` for a flow whose manifests show that it had one, as when another engine expired it.
bool has_lost_its_txn(const DeltaTable& table, const std::string& id);

/// `_freshet/<id>`.
std::string flow_folder(std::string_view id);

/// The folder that holds indexes: `state`, or one in the user's cache folder if that is empty.
std::string state_folder(const std::string& state);
/// How the names of a flow's caches start there.
std::string cache_name(const DeltaTable& table, std::string_view id);

/// Appends the `_source_file` of a record's rows. Of the source, only the id and the ordinal count.
void append_label(std::string& out, const KnownSource& source, const FileRecord& record);

/// A record as it is stored, valid during the call that hands it over. Only `decode` allocates.
struct StoredRecord {
  std::string_view folder;  // Without a last '/'; empty for the source's own.
  std::string_view name;
  std::string_view value;

  /// What tells whether a file needs a closer look.
  struct Glance {
    FileState state = FileState::loaded;
    FileVersion version;
    uint64_t bytes = 0;
  };

  Glance glance() const;
  FileState state() const;
  FileVersion version() const { return glance().version; }
  FileRecord decode() const;
};

/// What one flow has put in a table, as of the table's version when this was opened, and its own commits since.
/// A damaged or missing manifest throws; a damaged index is rebuilt unseen. The const methods and Readers may be used
/// by any number of threads at once, but not during `commit` or `assume`, and no Reader outlives either.
class Ledger {
 public:
  /// Opens the flow `id`, which need not have committed yet. Reads no record until one is asked for. The table's
  /// storage outlives the ledger. `state` is as for `state_folder`. A writer must hold the flow's lock: see
  /// ingest/flow.h.
  Ledger(const DeltaTable& table, const std::string& id, const std::string& state, Access access);
  ~Ledger();

  /// The number of the last batch; 0 before the first.
  uint64_t batches() const;
  /// The last batch's note. Needs a batch.
  const BatchNote& last_note() const;
  /// Whether no batch has brought a record.
  bool empty() const;

  const KnownSource& source() const;
  /// The next commit stores it. The id stays.
  void set_source(KnownSource source);

  const Bookmark& bookmark() const;
  /// The next commit stores it, and so do later ones.
  void set_bookmark(Bookmark bookmark);

  /// The `_source_file` of a record's rows.
  std::string label(const FileRecord& record) const;
  /// The same, without an allocation once `out` has room.
  void append_label(std::string& out, const FileRecord& record) const;

  /// Looks records up for one thread. Cheap to keep, and quickest when asked in order. Do not use it from its own
  /// `take`.
  class Reader {
   public:
    explicit Reader(const Ledger& ledger);
    ~Reader();

    /// Gives `take` the folder's records from the name `first` on, in the order of their bytes, until it returns false.
    void scan(std::string_view folder, std::string_view first, const std::function<bool(const StoredRecord&)>& take);
    std::optional<FileRecord> find(std::string_view path);
    /// The few newest records that have this inode and are not freed.
    std::vector<FileRecord> find_by_inode(uint64_t inode);
    /// A record under another path, not freed, whose consumed bytes equal this one's.
    std::optional<FileRecord> find_by_content(const FileRecord& record);

   private:
    friend class Ledger;
    class State;
    std::unique_ptr<State> state_;
  };

  std::optional<FileRecord> find(std::string_view path) const { return Reader(*this).find(path); }
  /// Gives `take` every record, freed ones too, by folder and then by name, until it returns false.
  void for_each(const std::function<bool(const StoredRecord&)>& take) const;
  /// How many of a batch's newly read records have the content of an earlier one, or of one in the ledger. Files
  /// without rows do not count. Ask before the commit.
  uint64_t count_repeated(std::span<const FileRecord> read, unsigned threads = 1) const;

  /// The newest `limit` batches, oldest first.
  std::vector<BatchNote> history(size_t limit = std::numeric_limits<size_t>::max()) const;
  /// Where the next batch's BadRecordWriters put their files.
  std::string bad_folder() const;

  /// Writes the manifest, adds the `txn` to `transaction` and commits it. `records` may be in any order; of two with
  /// one path the later wins. Returns false, with the table refreshed and nothing committed, after a conflict. Throws
  /// if someone else has advanced this flow. After any throw the commit may have happened: open the ledger anew.
  [[nodiscard]] bool commit(DeltaTable& table, Transaction transaction, std::span<const FileRecord> records,
                            BatchNote note, unsigned threads = 1);

  /// One flow's part in a commit.
  struct Batch {
    Ledger& ledger;
    std::span<const FileRecord> records;
    BatchNote note;
  };
  /// The same for several flows of one table, all or none.
  [[nodiscard]] static bool commit(DeltaTable& table, Transaction transaction, std::span<Batch> batches,
                                   unsigned threads = 1);

  /// Makes a read-only ledger answer as if `records` had been committed.
  void assume(std::span<const FileRecord> records);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet
