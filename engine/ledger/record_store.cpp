#include "engine/ledger/record_store.h"

#include "engine/base/formatted.h"
#include "engine/base/stages.h"
#include "engine/io/cloud/location.h"

namespace freshet {
namespace {

/// A writer leaves the next run no more than this to read from manifests.
constexpr size_t kLongTailRecords = 32'768;
constexpr size_t kLongTailManifests = 256;
constexpr size_t kLongTailInBucket = 4;
/// The records that are gathered for one fold while many manifests are replayed. Bounds memory.
constexpr size_t kFoldRecords = 240'000;
/// A reader's folds serve no later run, so it makes them only to bound memory.
constexpr size_t kReaderTailRecords = 600'000;

}  // namespace

RecordStore::RecordStore(const DeltaTable& table, const std::string& id, const std::string& state, Access access)
    : manifests_(table.storage(), id),
      index_folder_(formatted("{}/{}.index1", state_folder(state), cache_name(table, id))),
      access_(access),
      head_(head_version(table, id)) {}

void RecordStore::assume(std::string_view run) {
  current()->tail.add(run);
  assumed_.emplace_back(run);
}

std::shared_ptr<RecordStore::View> RecordStore::current() {
  const std::scoped_lock lock(mutex_);
  // A view that a failure left half way is dropped.
  std::shared_ptr<View> view = std::move(view_);
  if (!view) {
    view = std::make_shared<View>();
    if (head_ != 0 && !folder_spoiled_) view->index = LedgerIndex::open(index_folder_);
    if (view->index) view->mark = view->index->mark();
    catch_up(*view);
    for (const std::string& run : assumed_) view->tail.add(run);
  } else if (view->mark.version != head_) {
    catch_up(*view);
  }
  return view_ = std::move(view);
}

std::shared_ptr<RecordStore::View> RecordStore::rebuilt(const View& damaged) {
  {
    const std::scoped_lock lock(mutex_);
    if (view_.get() == &damaged) {
      if (access_ == Access::read_write) damaged.index->condemn();
      folder_spoiled_ = true;
      view_.reset();
    }
  }
  return current();
}

void RecordStore::catch_up(View& view) {
  const InStage stage(Stage::open);
  const bool writer = access_ == Access::read_write;
  ManifestChain chain = manifests_.chain(head_, view.mark);
  if (!writer && view.index && chain.continues && chain.records > kReaderTailRecords) {
    chain = manifests_.chain(head_, {});  // It may not add to the writer's index, so it makes its own.
  }
  if (!chain.continues) {
    view.index.reset();
    view.tail.clear();
    view.mark = {};
    view.tail_manifests = 0;
  }

  const auto add = [&](const Buffer& run, ManifestMark reached) {
    view.tail.add(run.view());
    view.mark = reached;
    ++view.tail_manifests;
    if (view.tail.added() > (writer ? kFoldRecords : kReaderTailRecords) ||
        view.tail_manifests > 16 * kLongTailManifests) {
      fold(view);
    }
  };
  if (chain.snapshot) {
    for (uint64_t part = 0; part < chain.snapshot->parts; ++part) add(manifests_.read_part(*chain.snapshot, part), {});
    add({}, manifests_.read(chain.snapshot->version).mark);
  }
  for (const ManifestMark& change : chain.changes) add(manifests_.read_run(change.version), change);

  const bool index_is_partial = view.index && view.index->mark().version == 0;
  const size_t long_tail = is_remote(manifests_.storage().location()) ? kLongTailInBucket : kLongTailManifests;
  if (writer && (view.tail.added() > kLongTailRecords || view.tail_manifests > long_tail || index_is_partial)) {
    fold(view);
  }
}

void RecordStore::fold(View& view) {
  if (view.tail.added() < view.retry_at) return;
  const bool writer = access_ == Access::read_write;
  if (!view.index && writer && !folder_spoiled_) view.index = LedgerIndex::create(index_folder_);
  if (!view.index) view.index = LedgerIndex::scratch();
  if (view.index && (writer || view.index->is_scratch()) && view.index->fold(view.tail, view.mark)) {
    view.tail.clear();
    view.tail_manifests = view.retry_at = 0;
  } else {
    view.retry_at = 2 * view.tail.added() + 1;
    if (view.index && writer) view.index->condemn();  // So that the next run does not meet the same fault.
  }
}

RecordStore::Cursor::Cursor(RecordStore& store) : store_(store) { attach(store.current()); }

void RecordStore::Cursor::attach(std::shared_ptr<View> view) {
  records_.reset();
  links_.reset();
  view_ = std::move(view);
  if (view_->index) records_.emplace(*view_->index, LedgerIndex::Cursor::Over::records);
}

template <typename Read>
void RecordStore::Cursor::despite_damage(const Read& read) {
  try {
    read();
  } catch (const IndexDamaged&) {
    attach(store_.rebuilt(*view_));
    read();
  }
}

void RecordStore::Cursor::scan(std::string_view first, const TakeRecord& take) {
  resume_ = first;
  despite_damage([&] { merge(take); });
}

void RecordStore::Cursor::merge(const TakeRecord& take) {
  std::span<const Tail::Entry> tail = view_->tail.from(resume_);
  if (records_) {
    for (records_->seek(resume_); records_->valid(); records_->next()) {
      const std::string_view key = records_->key();
      bool replaced = false;
      for (; !tail.empty() && tail.front().key() <= key; tail = tail.subspan(1)) {
        replaced = tail.front().key() == key;
        if (!take(tail.front().key(), tail.front().value())) return;
      }
      if (!replaced && !take(key, records_->value())) return;
      resume_.assign(key) += '\0';
    }
  }
  for (const Tail::Entry& entry : tail) {
    if (!take(entry.key(), entry.value())) return;
  }
}

void RecordStore::Cursor::follow(HandleKind kind, uint64_t handle, const TakeRecord& take) {
  despite_damage([&] {
    for (const Tail::Link& link : view_->tail.links(kind, handle)) {
      if (!offer_linked(link.entry.key(), link.batch, take)) return;
    }
    if (!view_->index) return;
    if (!links_) links_.emplace(*view_->index, LedgerIndex::Cursor::Over::links);
    for (links_->seek(kind, handle); links_->valid(); links_->next()) {
      if (!offer_linked(links_->key(), links_->link_batch(), take)) return;
    }
  });
}

bool RecordStore::Cursor::offer_linked(std::string_view key, uint64_t batch, const TakeRecord& take) {
  bool goes_on = true;
  resume_ = key;
  merge([&](std::string_view found, std::string_view value) {
    if (found == key && handles_of(value).batch == batch) goes_on = take(key, value);
    return false;
  });
  return goes_on;
}

}  // namespace freshet
