#include "engine/ingest/pass.h"

#include <algorithm>
#include <boost/scope/scope_exit.hpp>

#include "engine/base/parallel.h"
#include "engine/ingest/block_parser.h"
#include "engine/ingest/dispatcher.h"
#include "engine/io/cloud/location.h"

namespace freshet {
namespace {

// What the process needs whatever it reads, and what each thread needs besides its open row groups.
constexpr uint64_t kProcessBytes = 96 * kMiB;
constexpr uint64_t kThreadBytes = 12 * kMiB;
constexpr uint64_t kLeastWriterBytes = 4 * kMiB;
// A group of objects takes a round trip however few they are.
constexpr size_t kLeastObjects = 32;
// Of a columnar file, a thread holds a third of what its writer may, up to this.
constexpr uint64_t kMostBufferBytes = 16 * kMiB;

/// One thread of a pass: reads, parses and encodes, so that the bytes stay in its cache from first to last.
class PassWorker {
 public:
  struct Shared {
    const Job& job;
    const Pass& pass;
    const ValueReader& values;
    Dispatcher& dispatcher;
    FileOutcomes& outcomes;
    Progress& progress;
  };

  PassWorker(const Shared& shared, const Evidence& evidence, Destination& destination, size_t writer_bytes)
      : s_(shared),
        reader_(open_source_reader(shared.job.root, shared.job.resources.io, writer_bytes / 2)),
        formats_({read().json, read().csv, read().records, read().max_record_bytes}),
        parser_({shared.job, shared.pass, shared.values, shared.outcomes, formats_, block_, [this] { check_stop(); }},
                evidence, destination, writer_bytes),
        buffer_bytes_(std::min<size_t>(writer_bytes / 3, kMostBufferBytes)),
        group_bytes_(is_remote(shared.job.root) ? writer_bytes / 3 * 2 : 0) {}

  PassResult run() && {
    while (const auto task = s_.dispatcher.next()) {
      std::visit([this](const auto& what) { work_on(what); }, *task);
      s_.dispatcher.done();
    }
    return s_.dispatcher.cancelled() ? PassResult() : parser_.finish();
  }

 private:
  const ReadSettings& read() const { return s_.job.read; }
  std::string_view path_of(uint32_t file) const { return s_.job.files[file].path; }
  const FileRecord& known(uint32_t file) const {
    static const FileRecord nothing;
    return s_.job.files[file].known ? *s_.job.files[file].known : nothing;
  }
  bool redoing() const { return s_.pass.is_redo(); }

  /// A batch's records are far larger than the cache, and parsing one file hides the wait for the next one's.
  void prefetch(uint32_t file) const {
    constexpr size_t kLineBytes = 64;
    for (size_t at = 0; at < sizeof(FileRecord) + kLineBytes; at += kLineBytes) {
      __builtin_prefetch(reinterpret_cast<const char*>(&s_.outcomes.records[file]) + at, 1);
    }
  }

  void work_on(Dispatcher::Group group) {
    paths_.clear();
    for (const uint32_t file : group) paths_.push_back(path_of(file));
    std::vector<uint32_t> unqueued;
    uint64_t small_files = 0;
    uint64_t small_bytes = 0;
    reader_->read(paths_, s_.job.read.chunk_bytes, [&](size_t index, const SourceFile& file) {
      if (index + 1 < group.size()) prefetch(group[index + 1]);
      if (file.error == 0 && !file.whole) {
        if (!redoing()) s_.progress.bytes_found += file.version.size;
        if (file.is_open) {
          work_on(Dispatcher::LargeFile{group[index]});
        } else if (!s_.dispatcher.queue(group[index])) {
          unqueued.push_back(group[index]);
        }
        return;
      }
      read_small(group[index], file);
      ++small_files;
      small_bytes += file.contents.size();
    });
    if (!redoing()) {
      s_.progress.files_opened += group.size();
      s_.progress.files_done += small_files;
      s_.progress.bytes_found += small_bytes;
      s_.progress.bytes_done += small_bytes;
    }
    for (const uint32_t file : unqueued) work_on(Dispatcher::LargeFile{file});
  }

  void work_on(Dispatcher::LargeFile large) {
    check_stop();
    auto file = std::make_shared<SharedFile>(large.index);
    const bool opened = s_.outcomes.attempt(large.index, file->version, [&] {
      OpenSourceFile source = reader_->open(path_of(large.index));
      file->version = source.version;
      if (const auto task = admit(large.index, source.version, source.writer)) {
        file->feed =
            std::make_unique<FileFeed>(std::move(source.input), *task, s_.job.read, redoing() ? unseen_ : s_.progress);
      }
    });
    if (!opened || !file->feed) return;
    s_.dispatcher.share(file);
    work_on(file);
  }

  void work_on(const std::shared_ptr<SharedFile>& file) {
    drain(file->index, file->version, *file->feed, false);
    if (!s_.dispatcher.leave(*file)) return;
    finish(file->index, file->version, *file->feed);
    if (!redoing()) ++s_.progress.files_done;
  }

  void read_small(uint32_t index, const SourceFile& file) {
    check_stop();
    if (file.error != 0) {
      s_.outcomes.attempt(index, {}, [&] { fail_system("read", "it", file.error); });
      return;
    }
    const auto task = admit(index, file.version, file.writer);
    if (!task) return;
    std::optional<FileFeed> feed;
    bool is_plain = false;
    const bool opened = s_.outcomes.attempt(index, file.version, [&] {
      is_plain = !redoing() && !task->still_open && task->known.bytes == 0 &&
                 (read().format == FormatName::binary_file ||
                  (!named_compressed(task->path) && compression_of(file.contents) == Compression::none));
      is_plain ? cut_whole(index, file)
               : void(feed.emplace(memory_input(file.contents, file.version), *task, s_.job.read, unseen_));
    });
    if (!opened) return;
    if (is_plain) {
      parser_.parse(index, file.version, true);
    } else {
      drain(index, file.version, *feed, true);
      finish(index, file.version, *feed);
    }
    parser_.end_small_file();
  }

  /// What a feed would do for a file of one block, without copying it.
  void cut_whole(uint32_t index, const SourceFile& file) {
    TextCutter cutter(s_.job.read, path_of(index), 0, {});
    block_.member.clear();
    block_.row_base = kRowAddresses;
    cutter.take(file.contents, true, formats_, block_);
    FileRecord& record = s_.outcomes.records[index];
    record.version = file.version;
    record.bytes = file.contents.size();
    record.text_bytes = cutter.offset();
    record.dialect = block_.dialect->stored;
    record.block_bytes = s_.job.read.chunk_bytes;
    if (!file.contents.empty()) record.hashes = hash_block(file.contents);
  }

  /// Decides whether a file that has just been opened may be read now.
  std::optional<FileFeed::Task> admit(uint32_t index, const FileVersion& version, Writer writer) {
    using Why = FileOutcomes::Failure::Why;
    FileRecord& record = s_.outcomes.records[index];
    if (redoing()) {
      // Only the size that was read the first time counts; `finish` checks that those bytes are the same.
      return FileFeed::Task{path_of(index),          known(index),  record.version, s_.outcomes.left_open[index] != 0,
                            &s_.pass.redo.at(index), buffer_bytes_, group_bytes_};
    }
    const WorkFile& file = s_.job.files[index];
    record = known(index);
    record.path = file.path;
    record.state = FileState::loaded;
    record.reading = s_.job.reading;
    // The plan may be hours old by now, and rotation may have moved a loaded file to a name that was new then. Some
    // filesystems list other inodes than they open.
    if (file.listed_inode != 0 && file.listed_inode != version.inode && version.ctime_ns >= file.listed_ns) {
      s_.outcomes.fail(index, {Why::waiting, "another file took this name meanwhile", version});
      return std::nullopt;
    }
    const auto age = [](int64_t time_ns) { return Duration(now_ns() - time_ns); };
    if (writer == Writer::present && record.bytes == 0 &&
        age(version.birth_ns != 0 ? version.birth_ns : version.mtime_ns) < s_.job.read.open_file_wait) {
      s_.outcomes.fail(index, {Why::waiting, "it is still open for writing", version});
      return std::nullopt;
    }
    if (writer == Writer::unknown && age(version.ctime_ns) < s_.job.read.settle) {
      if (const auto earlier = s_.pass.settled.find(index);
          earlier == s_.pass.settled.end() || earlier->second != version) {
        s_.outcomes.fail(index,
                         {Why::too_fresh, "it changed less than --settle ago, and may still be written to", version});
        return std::nullopt;
      }
    }
    s_.outcomes.left_open[index] = writer == Writer::present ? 1 : 0;
    return FileFeed::Task{path_of(index), known(index),  version,     writer == Writer::present,
                          nullptr,        buffer_bytes_, group_bytes_};
  }

  void drain(uint32_t index, const FileVersion& version, FileFeed& feed, bool small) {
    BlockOrder* const order = s_.job.order;
    if (order != nullptr) order->join();
    const boost::scope::scope_exit leaving([order] {
      if (order != nullptr) order->leave();
    });
    bool has_block = true;
    while (!s_.outcomes.has_failed(index) &&
           s_.outcomes.attempt(index, version, [&] { has_block = feed.next(formats_, block_); }) && has_block) {
      parser_.parse(index, version, small);
      if (order != nullptr && !small) parser_.flush();
      check_stop();
    }
  }

  void finish(uint32_t index, const FileVersion& version, const FileFeed& feed) {
    if (s_.outcomes.has_failed(index)) return;
    FileRecord& record = s_.outcomes.records[index];
    s_.outcomes.attempt(index, version, [&] {
      if (!redoing()) feed.describe(record);
      if (!feed.still_matches(record)) fail_for_now("it changed while it was being read");
      if (feed.left_open() && record.bytes == known(index).bytes) fail_for_now("it is still open for writing");
    });
  }

  void check_stop() const {
    if (s_.progress.stop || s_.dispatcher.cancelled()) throw Stopped();
  }

  Shared s_;
  std::unique_ptr<SourceReader> reader_;
  Formats formats_;
  Block block_;
  BlockParser parser_;
  size_t buffer_bytes_;
  /// In a bucket, reading a row group a page at a time takes a round trip for each.
  size_t group_bytes_;
  std::vector<std::string_view> paths_;
  /// Takes the progress that would count twice.
  Progress unseen_;
};

}  // namespace

std::vector<PassResult> run_pass(const Job& job, const Pass& pass, const Evidence& evidence, FileOutcomes& outcomes,
                                 Destination& destination, Progress& progress) {
  const uint64_t memory = job.resources.memory_bytes - std::min(job.resources.memory_bytes, kProcessBytes);
  const unsigned wanted = job.resources.threads != 0 ? job.resources.threads : available_threads();
  const auto threads =
      static_cast<unsigned>(std::clamp<uint64_t>(memory / (kThreadBytes + kLeastWriterBytes), 1, wanted));
  // Half of a thread's share stays free for the batch's records, and for buffers while they grow.
  const uint64_t writer_bytes =
      std::max(kLeastWriterBytes, (memory / threads - std::min(memory / threads, kThreadBytes)) / 2);

  const ValueReader values(job.read.values);
  Dispatcher dispatcher(pass.files, threads, is_remote(job.root) ? kLeastObjects : 1);
  std::vector<PassResult> results(threads);
  run_workers(threads, [&](unsigned worker) {
    try {
      results[worker] =
          PassWorker({job, pass, values, dispatcher, outcomes, progress}, evidence, destination, writer_bytes).run();
    } catch (const Stopped&) {
      dispatcher.cancel();
    } catch (...) {
      dispatcher.cancel();
      throw;
    }
  });
  if (dispatcher.cancelled()) throw Stopped();
  return results;
}

}  // namespace freshet
