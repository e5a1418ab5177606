#include "engine/ingest/table_destination.h"

#include "engine/ingest/table_rules.h"
#include "engine/ledger/bad_records.h"

namespace freshet {

void TableDestination::remove(Storage& storage, const Files& files) {
  discard_files(storage, files.data);
  std::vector<NewFile> bad;
  bad.reserve(files.bad.size());
  for (const std::string& path : files.bad) bad.push_back({path});
  discard_files(storage, bad);
}

class TableDestination::Writer final : public RowWriter {
 public:
  Writer(TableDestination& owner, const Type& schema, size_t memory_bytes)
      : owner_(owner), schema_(schema), memory_bytes_(memory_bytes), bad_(owner.storage_, owner.bad_folder_) {}
  ~Writer() override { remove(owner_.storage_, files_); }

  void put_rows(Column& chunk, std::span<const RecordPlace> /*places*/) override {
    if (!data_) {
      // A part that lacks a partition column, or took it for a nested one, is never committed: the batch either settles
      // on a scalar or fails.
      TableLayout layout = owner_.layout_;
      layout.partition_columns = partition_columns_in(schema_, layout.partition_columns);
      std::erase_if(layout.partition_columns,
                    [&](const std::string& name) { return is_nested(schema_.find(name)->type.kind); });
      data_.emplace(owner_.storage_, layout, schema_, memory_bytes_);
    }
    data_->append(chunk);
  }

  void put_bad(std::span<const RejectedRecord> records) override {
    if (owner_.bad_folder_.empty()) return;
    for (const RejectedRecord& bad : records) {
      const FileRecord file = owner_.job_.files[bad.place.file].record();
      label_.clear();
      owner_.job_.append_label(label_, file);
      bad_.add({file.path, label_, bad.place.line, bad.reason, bad.text});
    }
  }

  void close() override {
    if (data_) files_.data = data_->close();
    data_.reset();
    if (auto path = bad_.finish()) files_.bad.push_back(std::move(*path));
  }

  void keep() override {
    const Files kept = std::exchange(files_, {});
    owner_.files_.data.append_range(kept.data);
    owner_.files_.bad.append_range(kept.bad);
  }

 private:
  TableDestination& owner_;
  Type schema_;
  size_t memory_bytes_;
  std::optional<TableWriter> data_;
  BadRecordWriter bad_;
  std::string label_;
  Files files_;
};

TableDestination::~TableDestination() { discard(); }

void TableDestination::discard() { remove(storage_, hand_over()); }

std::unique_ptr<RowWriter> TableDestination::open_rows(const Type& schema, size_t memory_bytes) {
  return std::make_unique<Writer>(*this, schema, memory_bytes);
}

}  // namespace freshet
