#pragma once

#include <string>
#include <vector>

#include "engine/delta/table_writer.h"
#include "engine/ingest/execute.h"

namespace freshet {

/// Writes a batch's rows as data files and its bad records as files of the ledger. Removes them all when it is
/// destroyed, unless they were handed over.
class TableDestination final : public RowDestination {
 public:
  /// With no `bad_folder`, bad records are not stored. `storage` and `job` outlive it.
  TableDestination(Storage& storage, TableLayout layout, std::string bad_folder, const Job& job)
      : storage_(storage), layout_(std::move(layout)), bad_folder_(std::move(bad_folder)), job_(job) {}
  ~TableDestination() override;

  std::unique_ptr<RowWriter> open_rows(const Type& schema, size_t memory_bytes) override;

  /// Files that go or stay together.
  struct Files {
    std::vector<NewFile> data;
    std::vector<std::string> bad;
  };
  /// Removes files that no commit names.
  static void remove(Storage& storage, const Files& files);

  const TableLayout& layout() const { return layout_; }
  const std::string& bad_folder() const { return bad_folder_; }
  Files& files() { return files_; }
  /// Removes the files now.
  void discard();
  /// Leaves the files alone from now on, since a commit may name them.
  Files hand_over() { return std::exchange(files_, {}); }

 private:
  class Writer;

  Storage& storage_;
  TableLayout layout_;
  std::string bad_folder_;
  const Job& job_;
  Files files_;
};

}  // namespace freshet
