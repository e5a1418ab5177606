#include "engine/ingest/pass.h"

#include <algorithm>
#include <boost/scope/scope_exit.hpp>
#include <system_error>

#include "engine/base/parallel.h"
#include "engine/formats/parse_text.h"
#include "engine/formats/typed/batch_loader.h"
#include "engine/ingest/dispatcher.h"
#include "engine/ingest/file_facts.h"
#include "engine/io/cloud/requests.h"

namespace freshet {
namespace {

using Why = FileOutcomes::Failure::Why;

// What the process needs whatever it reads, and what each thread needs besides its open row groups.
constexpr uint64_t kProcessBytes = 96 * kMiB;
constexpr uint64_t kThreadBytes = 12 * kMiB;
constexpr uint64_t kLeastWriterBytes = 4 * kMiB;
// A group of objects takes a round trip however few they are.
constexpr size_t kLeastObjects = 32;
// Of a columnar file, a thread holds a third of what its writer may, up to this.
constexpr uint64_t kMostBufferBytes = 16 * kMiB;

/// Errors that are the machine's or a whole store's, and no reason to hold a file back.
bool is_ours(int code) { return code == EMFILE || code == ENFILE || code == ENOMEM || is_store_failure(code); }

/// One thread of a pass: reads, parses and encodes, so that the bytes stay in its cache from first to last.
class Worker {
 public:
  struct Shared {
    const Job& job;
    const Pass& pass;
    const ValueReader& values;
    Dispatcher& dispatcher;
    FileOutcomes& outcomes;
    Progress& progress;
  };

  Worker(const Shared& shared, const Evidence& evidence, Destination& destination, size_t writer_bytes)
      : s_(shared),
        reader_(open_source_reader(shared.job.root, shared.job.resources.io, writer_bytes / 2)),
        formats_({read().json, read().csv, read().records, read().max_record_bytes}),
        facts_(shared.job),
        rows_(shared.job.rules, shared.values, evidence),
        parts_(rows_, destination, writer_bytes),
        loader_(rows_),
        buffer_bytes_(std::min<size_t>(writer_bytes / 3, kMostBufferBytes)),
        group_bytes_(is_remote(shared.job.root) ? writer_bytes / 3 * 2 : 0) {}

  PassResult run() && {
    while (const auto task = s_.dispatcher.next()) {
      std::visit([this](const auto& what) { work_on(what); }, *task);
      s_.dispatcher.done();
    }
    PassResult result;
    if (!s_.dispatcher.cancelled()) parts_.finish(result.parts, result.redo);
    result.evidence = std::move(rows_.evidence());
    return result;
  }

 private:
  const ReadSettings& read() const { return s_.job.read; }
  std::string_view path_of(uint32_t file) const { return s_.job.files[file].path; }
  const FileRecord& known(uint32_t file) const {
    static const FileRecord nothing;
    return s_.job.files[file].known ? *s_.job.files[file].known : nothing;
  }
  bool redoing() const { return !s_.pass.redo.empty(); }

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
    const bool opened = attempt(large.index, file->version, [&] {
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
      attempt(index, {}, [&] { fail_system("read", "it", file.error); });
      return;
    }
    const auto task = admit(index, file.version, file.writer);
    if (!task) return;
    std::optional<FileFeed> feed;
    bool is_plain = false;
    const bool opened = attempt(index, file.version, [&] {
      is_plain = !redoing() && !task->still_open && task->known.bytes == 0 &&
                 (read().format == FormatName::binary_file ||
                  (!named_compressed(task->path) && compression_of(file.contents) == Compression::none));
      is_plain ? cut_whole(index, file)
               : void(feed.emplace(memory_input(file.contents, file.version), *task, s_.job.read, unseen_));
    });
    if (!opened) return;
    if (is_plain) {
      parse_block(index, file.version, true);
    } else {
      drain(index, file.version, *feed, true);
      finish(index, file.version, *feed);
    }
    if (rows_.is_ready()) parts_.flush();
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
           attempt(index, version, [&] { has_block = feed.next(formats_, block_); }) && has_block) {
      parse_block(index, version, small);
      if (order != nullptr && !small) parts_.flush();
      check_stop();
    }
  }

  void finish(uint32_t index, const FileVersion& version, const FileFeed& feed) {
    if (s_.outcomes.has_failed(index)) return;
    FileRecord& record = s_.outcomes.records[index];
    attempt(index, version, [&] {
      if (!redoing()) feed.describe(record);
      if (!feed.still_matches(record)) fail_for_now("it changed while it was being read");
      if (feed.left_open() && record.bytes == known(index).bytes) fail_for_now("it is still open for writing");
    });
  }

  void parse_block(uint32_t index, const FileVersion& version, bool small) {
    FileFacts& facts = facts_.of(index, s_.outcomes.records[index], version);
    facts.member = block_.member;
    const auto* wanted = redoing() ? &s_.pass.redo.at(index) : nullptr;
    if (block_.first_row) return load_rows(facts, version, *block_.first_row, small);
    if (!block_.asides.empty()) set_aside(facts, wanted);
    if (!block_.text) return;
    if (!attempt(index, version, [&] { check_encoding(block_, formats_[block_.format]); })) return;

    const Text& all = *block_.text;
    if (is_typed(block_.format)) return decode(facts, version, all, small);
    if (wanted == nullptr) return parse(facts, version, all, small);
    const uint64_t end = all.offset + all.bytes.size();
    for (auto span = std::ranges::upper_bound(*wanted, all.offset, {}, &Span::end);
         span != wanted->end() && span->begin < std::max(end, all.offset + 1); ++span) {
      const uint64_t from = std::max(span->begin, all.offset);
      const uint64_t to = std::min(span->end, end);
      const uint64_t line = from == all.offset ? all.line : span->line;
      parse(facts, version, {all.bytes.substr(from - all.offset, to - from), from, line, all.last && to == end}, small);
    }
  }

  void set_aside(const FileFacts& facts, const std::vector<Span>* wanted) {
    for (const Block::Aside& aside : block_.asides) {
      const auto covers = [&](const Span& span) { return span.begin <= aside.offset && aside.offset < span.end; };
      if (wanted != nullptr && std::ranges::none_of(*wanted, covers)) continue;
      rows_.begin_stride(facts, aside.offset, aside.offset);
      rows_.reject(aside.line, aside.text, aside.reason);
      parts_.add({facts.index, aside.offset, aside.offset + 1, aside.line, rows_.end_stride(aside.text.size())});
    }
  }

  /// A small file reaches the encoder only once it is wholly parsed, unless memory forbids.
  void parse(const FileFacts& facts, const FileVersion& version, Text text, bool small) {
    Format& format = formats_.parser(block_.format);
    KeptStride kept{};
    do {
      const Text before = text;
      const bool parsed = take_stride(facts.index, version, small, [&] {
        kept = parse_stride(format, *block_.dialect, facts, text, rows_);
        return Span{facts.index, before.offset, std::max(text.offset, before.offset + 1), before.line, kept.counts};
      });
      if (!parsed) return;
    } while (!text.bytes.empty());
    if (text.last) note_end(facts.index, text.line - 1, kept.stride.ending);
  }

  void decode(FileFacts& facts, const FileVersion& version, const Text& text, bool small) {
    TypedFormat& format = formats_.typed(block_.format);
    const Provenance provenance{facts_.root(), path_of(facts.index), version.mtime_ns};
    std::unique_ptr<Batches> batches;
    bool has_rows = true;
    const auto next_batch = [&] {
      const InStage stage(Stage::parse);
      if (!batches) batches = format.decode(*block_.dialect, text, provenance);
      if (has_rows = batches->next(block_.batch); has_rows) block_.batch.finish(read().records.truncate_nanos);
    };
    uint64_t row = text.line - 1;
    while (!s_.outcomes.has_failed(facts.index) && attempt(facts.index, version, next_batch) && has_rows) {
      load_rows(facts, version, row, small);
      row += block_.batch.rows().length;
      check_stop();
    }
    if (text.last) note_end(facts.index, row, format.ending(text.bytes));
  }

  /// Loads what is wanted of the block's batch. One with no rows still brings its columns.
  void load_rows(FileFacts& facts, const FileVersion& version, uint64_t first_row, bool small) {
    const size_t rows = block_.batch.rows().length;
    const Span all{facts.index, block_.row_base + first_row, block_.row_base + first_row + std::max<size_t>(rows, 1)};
    const std::span<const Span> wanted = redoing() ? s_.pass.redo.at(facts.index) : std::span<const Span>(&all, 1);
    for (auto span = std::ranges::upper_bound(wanted, all.begin, {}, &Span::end);
         span != wanted.end() && span->begin < all.end; ++span) {
      const uint64_t to = std::min(span->end, all.end);
      for (uint64_t from = std::max(span->begin, all.begin); from < to;) {
        const size_t count = std::min<uint64_t>(to - from, rows_.stride_records());
        const bool loaded = take_stride(facts.index, version, small, [&] {
          const BatchRows stride{block_.batch, block_.row_base, first_row + 1, from - all.begin, std::min(count, rows)};
          return Span{facts.index, from, from + count, 0, loader_.load(stride, facts)};
        });
        if (!loaded) return;
        from += count;
      }
    }
  }

  /// Has `build` add a stride to the builder and return its span, and encodes the chunk when it is due.
  bool take_stride(uint32_t index, const FileVersion& version, bool small, auto&& build) {
    const uint64_t generation = rows_.generation();
    Span span;
    const bool built = attempt(index, version, [&] { span = build(); });
    if (!built || rows_.generation() != generation) s_.outcomes.note_taught(index);
    if (!built) return false;
    parts_.add(span);
    if (small ? rows_.is_full() : rows_.is_ready()) parts_.flush();
    return true;
  }

  void note_end(uint32_t index, uint64_t lines, Ending ending) {
    if (redoing()) return;
    s_.outcomes.records[index].lines = lines;
    s_.outcomes.records[index].ending = ending;
  }

  /// Runs a step whose failure is the file's alone.
  bool attempt(uint32_t index, const FileVersion& version, auto&& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (error.exit() != Exit::failed || is_ours(error.system_code())) throw;
      s_.outcomes.fail(index, error, version);
      return false;
    }
  }

  void check_stop() const {
    if (s_.progress.stop || s_.dispatcher.cancelled()) throw Stopped();
  }

  Shared s_;
  std::unique_ptr<SourceReader> reader_;
  Formats formats_;
  FactFinder facts_;
  RowBuilder rows_;
  PartMaker parts_;
  BatchLoader loader_;
  size_t buffer_bytes_;
  /// In a bucket, reading a row group a page at a time takes a round trip for each.
  size_t group_bytes_;
  Block block_;
  std::vector<std::string_view> paths_;
  /// Takes the progress that would count twice.
  Progress unseen_;
};

}  // namespace

void FileOutcomes::fail(uint32_t file, Failure failure) {
  const std::scoped_lock lock(mutex_);
  failures_.emplace(file, std::move(failure));
  failed_[file] = true;
}

void FileOutcomes::fail(uint32_t file, const Error& error, const FileVersion& version) {
  const Why why = error.system_code() == ENOENT ? Why::gone : is_for_now(error) ? Why::waiting : Why::held;
  fail(file, {why, error.what(), version});
}

void FileOutcomes::forgive(uint32_t file) {
  failures_.erase(file);
  failed_[file] = false;
}

bool FileOutcomes::take_bad_teachers() {
  bool any = false;
  for (const auto& [file, failure] : failures_) any |= taught_[file].exchange(false);
  return any;
}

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
          Worker({job, pass, values, dispatcher, outcomes, progress}, evidence, destination, writer_bytes).run();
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
