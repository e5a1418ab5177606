#include "engine/ledger/cache_database.h"

#include <rocksdb/env.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "engine/base/formatted.h"
#include "engine/base/per_process.h"
#include "engine/ledger/wire.h"

namespace freshet {
namespace {

constexpr std::string_view kMarkKey = "j";
/// Short runs end before RocksDB's own compaction does. Past this many overlapping files, an ingestion waits for it.
constexpr uint64_t kMostOverlappingFiles = 24;

class SilentLogger : public rocksdb::Logger {
 public:
  using rocksdb::Logger::Logv;
  void Logv(const char*, va_list) override {}
};

/// Gives each compaction a thread. RocksDB's own pool would have the child of a fork wait for its parent's threads.
class UnpooledEnv final : public rocksdb::EnvWrapper {
 public:
  UnpooledEnv() : EnvWrapper(Default()) {}

  void Schedule(void (*job)(void*), void* argument, Priority, void*, void (*)(void*)) override {
    std::thread(job, argument).detach();
  }
  int UnSchedule(void*, Priority) override { return 0; }
  void IncBackgroundThreadsIfNeeded(int, Priority) override {}
};

ManifestMark stored_mark(rocksdb::DB& from) {
  std::string value;
  if (!from.Get({}, kMarkKey, &value).ok()) return {};
  WireReader in(value);
  return {static_cast<int64_t>(in.number()), in.fixed()};
}

}  // namespace

SortedFile::SortedFile(const rocksdb::Options& options, std::string path)
    : path_(std::move(path)), writer_(rocksdb::EnvOptions(), options, nullptr, /*invalidate_page_cache=*/false) {
  // A leftover may be another name of a file that the database uses.
  remove();
}

bool SortedFile::ready() {
  if (empty_) status_ = writer_.Open(path_);
  empty_ = false;
  return status_.ok();
}

void SortedFile::put(std::string_view key, std::string_view value) {
  if (ready()) status_ = writer_.Put(key, value);
}

void SortedFile::erase(std::string_view key) {
  if (ready()) status_ = writer_.Delete(key);
}

void SortedFile::put_mark(ManifestMark mark) {
  WireWriter value;
  value.number(mark.version);
  value.fixed(mark.checksum);
  put(kMarkKey, value.view());
}

void SortedFile::finish() {
  if (!empty_ && status_.ok()) status_ = writer_.Finish();
}

void SortedFile::remove() {
  std::error_code absent;
  std::filesystem::remove(path_, absent);
}

rocksdb::Options CacheDatabase::base_options() {
  rocksdb::Options options;
  options.env = &per_process<UnpooledEnv>();
  options.info_log = std::make_shared<SilentLogger>();
  options.compression = rocksdb::kNoCompression;
  options.compaction_style = rocksdb::kCompactionStyleUniversal;
  options.level0_file_num_compaction_trigger = 12;
  options.level0_slowdown_writes_trigger = options.level0_stop_writes_trigger = 1000;
  options.max_file_opening_threads = 1;
  options.stats_dump_period_sec = options.stats_persist_period_sec = 0;
  options.allow_fallocate = false;
  return options;
}

CacheDatabase::CacheDatabase(std::string folder, rocksdb::Options options)
    : folder_(std::move(folder)), options_(std::move(options)) {}

CacheDatabase::~CacheDatabase() {
  db_.reset();
  if (scratch_ || condemned_) rocksdb::DestroyDB(folder_, options_).PermitUncheckedError();
}

std::unique_ptr<CacheDatabase> CacheDatabase::open(const std::string& folder, const rocksdb::Options& options) {
  std::error_code unreadable;
  if (!std::filesystem::exists(folder, unreadable)) return nullptr;
  auto cache = std::make_unique<CacheDatabase>(folder, options);
  if (!rocksdb::DB::OpenForReadOnly(options, folder, &cache->db_).ok()) return nullptr;
  cache->mark_ = stored_mark(*cache->db_);
  return cache;
}

std::unique_ptr<CacheDatabase> CacheDatabase::create(const std::string& folder, const rocksdb::Options& options) {
  auto cache = std::make_unique<CacheDatabase>(folder, options);
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  cache->options_.create_if_missing = true;
  // DestroyDB needs the folder for its lock, so it also fails while another process writes there.
  if (problem || !rocksdb::DestroyDB(folder, cache->options_).ok() || !cache->make_writable()) return nullptr;
  return cache;
}

std::unique_ptr<CacheDatabase> CacheDatabase::scratch(const rocksdb::Options& options) {
  std::error_code problem;
  std::string folder = std::filesystem::temp_directory_path(problem) / "freshet-index-XXXXXX";
  if (problem || ::mkdtemp(folder.data()) == nullptr) return nullptr;
  auto cache = std::make_unique<CacheDatabase>(folder, options);
  cache->scratch_ = cache->options_.create_if_missing = true;
  return cache->make_writable() ? std::move(cache) : nullptr;
}

bool CacheDatabase::make_writable() {
  if (writable_) return true;
  std::unique_ptr<rocksdb::DB> opened;
  if (!rocksdb::DB::Open(options_, folder_, &opened).ok() || stored_mark(*opened) != mark_) return false;
  db_ = std::move(opened);
  return writable_ = true;
}

SortedFile CacheDatabase::new_file(std::string_view name) const {
  return {options_, formatted("{}/{}.fold", folder_, name)};
}

bool CacheDatabase::ingest(std::span<const SortedFile> files, ManifestMark mark) {
  std::vector<std::string> paths;
  for (const SortedFile& file : files) {
    if (!file.ok()) return false;
    if (!file.empty()) paths.push_back(file.path());
  }
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  if (!db_->IngestExternalFile(paths, options).ok()) return false;
  mark_ = mark;
  std::string overlapping;
  if (db_->GetProperty("rocksdb.num-files-at-level0", &overlapping) &&
      std::stoull(overlapping) > kMostOverlappingFiles) {
    db_->WaitForCompact({}).PermitUncheckedError();
  }
  return true;
}

}  // namespace freshet
