#include "engine/delta/merge/sized_writer.h"

#include "engine/base/freed_memory.h"
#include "engine/base/stages.h"
#include "engine/delta/merge/file_weights.h"

namespace freshet {
namespace {

constexpr size_t kRoomyBytes = 16 * kMiB;

}  // namespace

NewFiles::NewFiles(Storage& storage, TableLayout layout, Type schema, size_t writer_bytes, uint64_t crowded_bytes,
                   std::function<void(const Column&)> check)
    : storage_(storage),
      layout_(std::move(layout)),
      schema_(std::move(schema)),
      writer_bytes_(writer_bytes),
      crowded_bytes_(crowded_bytes),
      check_(std::move(check)) {}

NewFiles::~NewFiles() {
  if (!is_kept_) discard_files(storage_, files_);
}

void SizedWriter::append(Column& chunk, bool may_split) {
  if (chunk.length == 0) return;
  const InStage stage(Stage::encode);
  files_.check_(chunk);
  const uint64_t full = full_weight(std::max(table_weight_, written_bytes_));
  // Where rows go to many partitions, only the TableWriter knows how much each has had.
  const bool is_partitioned = !files_.layout_.partition_columns.empty();
  if (!writer_) {
    TableLayout layout = files_.layout_;
    if (is_partitioned && may_split) layout.file_bytes = full / 3;
    writer_ = std::make_unique<TableWriter>(files_.storage_, layout, files_.schema_, files_.writer_bytes_ / 2);
  }
  const size_t bytes = chunk.used_bytes();
  writer_->append(chunk);
  written_bytes_ += bytes;
  file_bytes_ += bytes;
  // Texts that compress very well must not leave files so light that they are folded again.
  const double limit = static_cast<double>(full) * std::max(1.0, shrinkage_ / 3);
  if (may_split && !is_partitioned && static_cast<double>(file_bytes_) >= limit) end_file();
}

void SizedWriter::end_file() {
  if (!writer_) return;
  await_closing();
  closing_.emplace([&files = files_, writer = std::move(writer_), bytes = std::exchange(file_bytes_, 0)] mutable {
    const std::vector<NewFile> written = std::exchange(writer, nullptr)->close();
    const std::scoped_lock lock(files.mutex_);
    files.files_.append_range(written);
    uint64_t weight = 1;
    for (const NewFile& file : written) weight += weight_of(files.schema_, file.summary.bytes, file.summary.rows);
    return static_cast<double>(bytes) / static_cast<double>(weight);
  });
  // Where memory is short, two files' buffers are too much.
  if (files_.writer_bytes_ < kRoomyBytes) await_closing();
  return_freed_memory_above(files_.crowded_bytes_);
}

void SizedWriter::await_closing() {
  const InStage stage(Stage::wait_sync);
  if (closing_) shrinkage_ = closing_->get();
}

void SizedWriter::finish() {
  end_file();
  await_closing();
}

}  // namespace freshet
