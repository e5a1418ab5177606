// The ledger of 100,000 files: encoding and decoding a manifest's records, looking files up one by one, and merging
// each folder's sorted names against it as a listing does.

#include "bench/kernels/kernel.h"
#include "bench/workspace.h"
#include "datasets/dice.h"
#include "engine/base/error.h"
#include "engine/ledger/block_hashes.h"
#include "engine/ledger/ledger.h"
#include "engine/ledger/record_run.h"

namespace freshet {
namespace {

constexpr uint64_t kLedgerFiles = 100'000;
constexpr uint64_t kFilesInFolder = 1000;
constexpr uint64_t kLookups = 10'000;

std::vector<FileRecord> file_records() {
  const Tree tree = {TreeShape::dated, kLedgerFiles, kFilesInFolder, ".json"};
  std::vector<FileRecord> records;
  for (uint64_t file = 0; file < kLedgerFiles; ++file) {
    Dice dice(1, file);
    const uint64_t bytes = 500 + dice.below(1000);
    const auto time = static_cast<int64_t>(1'800'000'000'000'000'000 + file * 1'000'000 + dice.below(1'000'000));
    records.push_back({.path = tree.path(file),
                       .version = {bytes, time, time, time, 5'000'000 + file},
                       .bytes = bytes,
                       .text_bytes = bytes,
                       .lines = 4,
                       .block_bytes = 1 << 20,
                       .hashes = hash_block(tree.path(file)),
                       .rows = 4});
  }
  return records;
}

/// A table that took the files in one batch, and its ledger with the index built.
struct LoadedLedger {
  LoadedLedger() {
    Transaction transaction;
    transaction.schema = Type::structure({{"id", Type::of(Kind::int64)}});
    if (!ledger.commit(table, transaction, records, {})) fail("the ledger's commit met a conflict");
    benchmark::DoNotOptimize(ledger.find(records.front().path));
  }

  std::vector<FileRecord> records = file_records();
  Workspace folder{kernel_folder()};
  std::unique_ptr<Storage> storage = open_storage(folder.path() + "/table");
  DeltaTable table{*storage};
  Ledger ledger{table, "source", folder.path() + "/state", Access::read_write};
};

void encode_manifest(benchmark::State& state) {
  const std::vector<FileRecord> records = file_records();
  RunWriter run;
  while (state.KeepRunning()) run = encode_run(records, 1);
  expect(state, "the count of records", run.records(), kLedgerFiles);
  count_items(state, kLedgerFiles);
}

void decode_manifest(benchmark::State& state) {
  const std::vector<FileRecord> records = file_records();
  const RunWriter run = encode_run(records, 1);
  uint64_t same = 0;
  while (state.KeepRunning()) {
    same = 0;
    RunReader reader(run.view());
    for (size_t file = 0; reader.next(); ++file) {
      same += stored_record(reader.key(), reader.value()).version() == records.at(file).version ? 1 : 0;
    }
  }
  expect(state, "the count of equal records", same, kLedgerFiles);
  count_items(state, kLedgerFiles);
}

void look_up(benchmark::State& state) {
  const LoadedLedger loaded;
  Ledger::Reader reader(loaded.ledger);
  Dice dice(1, kLedgerFiles);
  uint64_t found = 0;
  while (state.KeepRunning()) {
    found = 0;
    for (uint64_t lookup = 0; lookup < kLookups; ++lookup) {
      const FileRecord& wanted = loaded.records[dice.below(kLedgerFiles)];
      const std::optional<FileRecord> record = reader.find(wanted.path);
      found += record && record->version == wanted.version ? 1 : 0;
    }
  }
  expect(state, "the count of files found", found, kLookups);
  count_items(state, kLookups);
}

void merge(benchmark::State& state) {
  const LoadedLedger loaded;
  Ledger::Reader reader(loaded.ledger);
  uint64_t unchanged = 0;
  while (state.KeepRunning()) {
    unchanged = 0;
    for (uint64_t first = 0; first < kLedgerFiles; first += kFilesInFolder) {
      const FileRecord* listed = &loaded.records[first];
      const std::string_view folder = std::string_view(listed->path).substr(0, listed->path.rfind('/'));
      reader.scan(folder, "", [&](const StoredRecord& stored) {
        unchanged += listed->path.ends_with(stored.name) && stored.version() == listed->version ? 1 : 0;
        return ++listed != loaded.records.data() + first + kFilesInFolder;
      });
    }
  }
  expect(state, "the count of unchanged files", unchanged, kLedgerFiles);
  count_items(state, kLedgerFiles);
}

BENCHMARK(encode_manifest)->Name("ledger/encode_manifest");
BENCHMARK(decode_manifest)->Name("ledger/decode_manifest");
BENCHMARK(look_up)->Name("ledger/look_up");
BENCHMARK(merge)->Name("ledger/merge");

}  // namespace
}  // namespace freshet
