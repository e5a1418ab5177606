#include "engine/ingest/reading/file_list.h"

#include <algorithm>
#include <mutex>

#include "engine/discovery/listing.h"
#include "engine/ingest/admission.h"
#include "engine/ingest/execute.h"

namespace freshet {
namespace {

constexpr uint64_t kUsualCompression = 8;

using SizedPath = std::pair<std::string, uint64_t>;

uint64_t text_bytes_of(std::string_view path, uint64_t size) {
  return named_compressed(path) || is_columnar(format_of(path)) ? size * kUsualCompression : size;
}

void sort_out(const LoadSettings& settings, const std::string& root, const ListedBatch& batch,
              std::vector<SizedPath>& chosen, std::vector<Hold>& holds) {
  const std::string& marker = settings.plan.wait_for;
  const bool has_marker = marker.empty() || batch.has_here_or_above(marker);
  InnerTables tables(root);
  const std::vector<FileStat> stats = batch.stat_all();
  for (size_t index = 0; index < stats.size(); ++index) {
    const auto& [error, version] = stats[index];
    if (error == ENOENT || batch.files[index].name == marker) continue;
    if (error == 0 && !is_in_time(settings.plan, version)) continue;
    // Another error comes again when the file is opened, which holds it back.
    std::string path = std::string(batch.folder).append(batch.files[index].name);
    if (std::optional<Hold> hold = hold_unopened(settings, path, has_marker, tables)) {
      holds.push_back(std::move(*hold));
    } else {
      const uint64_t bytes = text_bytes_of(path, version.size);
      chosen.emplace_back(std::move(path), bytes);
    }
  }
}

}  // namespace

FileList list_files_to_read(const LoadSettings& settings, Progress& progress) {
  const Source source = resolve_source(settings.source, settings.selection);
  FileList list{.root = source.root};
  std::vector<SizedPath> all;
  std::mutex mutex;
  ListVisitor visitor;
  visitor.files = [&](const ListedBatch& batch) {
    std::vector<SizedPath> chosen;
    std::vector<Hold> holds;
    sort_out(settings, source.root, batch, chosen, holds);
    const std::scoped_lock lock(mutex);
    std::ranges::move(chosen, std::back_inserter(all));
    list.holds.append_range(holds);
  };
  visitor.held = [&](const Omitted& omitted) {
    const std::scoped_lock lock(mutex);
    list.holds.push_back({.path = std::string(omitted.path), .reason = omitted.reason()});
  };
  const ListSettings how{settings.resources.threads, settings.resources.io, FileOrder::inode, &progress.stop};
  if (!list_source(source, how, visitor)) throw Stopped();

  std::ranges::sort(all, {}, &SizedPath::first);
  Work work;
  work.files.reserve(all.size());
  for (auto& [path, bytes] : all) {
    work.files.push_back({std::move(path)});
    list.text_bytes.push_back(bytes);
  }
  check_source_is_no_table(list.root, work);
  list.files = std::move(work.files);
  return list;
}

}  // namespace freshet
