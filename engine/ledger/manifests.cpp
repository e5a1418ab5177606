#include "engine/ledger/manifests.h"

#include <algorithm>
#include <ranges>

#include "engine/base/error.h"
#include "engine/base/random.h"
#include "engine/ledger/frames.h"

namespace freshet {
namespace {

void write_texts(WireWriter& out, const std::vector<std::string>& texts) {
  out.number(texts.size());
  for (const std::string& text : texts) out.text(text);
}

std::vector<std::string> read_texts(WireReader& in) {
  std::vector<std::string> texts;
  for (uint64_t left = in.number(); left > 0; --left) texts.emplace_back(in.text());
  return texts;
}

void write_note(WireWriter& out, const BatchNote& note) {
  out.number(static_cast<uint64_t>(note.kind));
  out.number(note.batch);
  out.number(note.time_ms);
  out.near(0, note.seen_version);
  for (const uint64_t count :
       {note.files, note.rows, note.rows_rescued, note.bad_records, note.values_dropped, note.bytes}) {
    out.number(count);
  }
  out.number(note.schema_changes.size());
  for (const SchemaChange& change : note.schema_changes) {
    for (const std::string* text : {&change.column, &change.old_type, &change.new_type, &change.path}) out.text(*text);
  }
  write_texts(out, note.bad_files);
  write_texts(out, note.superseded);
  for (const auto& [name, count] : kRowFates) out.number(note.fates.*count);
}

BatchNote read_note(WireReader& in, unsigned format) {
  BatchNote note;
  note.kind = static_cast<BatchKind>(in.number());
  note.batch = in.number();
  note.time_ms = static_cast<int64_t>(in.number());
  note.seen_version = static_cast<int64_t>(in.near(0));
  for (uint64_t* count :
       {&note.files, &note.rows, &note.rows_rescued, &note.bad_records, &note.values_dropped, &note.bytes}) {
    *count = in.number();
  }
  for (uint64_t left = in.number(); left > 0; --left) {
    SchemaChange& change = note.schema_changes.emplace_back();
    for (std::string* text : {&change.column, &change.old_type, &change.new_type, &change.path}) *text = in.text();
  }
  note.bad_files = read_texts(in);
  note.superseded = read_texts(in);
  if (format == 1) return note;
  for (const auto& [name, count] : kRowFates) note.fates.*count = in.number();
  return note;
}

void write_source(WireWriter& out, const KnownSource& source) {
  out.text(source.id);
  out.text(source.root);
  out.number(source.ordinal);
  out.pairs(source.options);
  out.number(source.readings.size());
  for (const StoredOptions& reading : source.readings) out.pairs(reading);
  write_texts(out, source.own_folders);
}

KnownSource read_source(WireReader& in) {
  KnownSource source;
  source.id = in.text();
  source.root = in.text();
  source.ordinal = in.number();
  source.options = in.pairs<StoredOptions>();
  for (uint64_t left = in.number(); left > 0; --left) source.readings.push_back(in.pairs<StoredOptions>());
  source.own_folders = read_texts(in);
  return source;
}

constexpr std::array kGauges = {&Gauges::watermark_ms, &Gauges::state_keys, &Gauges::state_bytes, &Gauges::late_rows,
                                &Gauges::retained_log_bytes};

void write_bookmark(WireWriter& out, const Bookmark& bookmark) {
  out.text(bookmark.bytes);
  write_texts(out, bookmark.files);
  out.text(bookmark.shown);
  for (const auto gauge : kGauges) {
    const std::optional<int64_t>& value = bookmark.gauges.*gauge;
    out.number(value ? 1 : 0);
    if (value) out.near(0, *value);
  }
}

Bookmark read_bookmark(WireReader& in) {
  Bookmark bookmark{.bytes = std::string(in.text()), .files = read_texts(in), .shown = std::string(in.text())};
  for (const auto gauge : kGauges) {
    if (in.number() != 0) bookmark.gauges.*gauge = static_cast<int64_t>(in.near(0));
  }
  return bookmark;
}

}  // namespace

std::vector<Manifest> head_manifests(const DeltaTable& table) {
  std::vector<Manifest> heads;
  for (const auto& [app, version] : table.app_versions()) {
    if (app.starts_with(kAppPrefix))
      heads.push_back(Manifests(table.storage(), app.substr(kAppPrefix.size())).read(version));
  }
  std::ranges::stable_sort(heads, {}, [](const Manifest& head) { return head.source.ordinal; });
  return heads;
}

int64_t head_version(const DeltaTable& table, std::string_view id) {
  const auto found = table.app_versions().find(formatted("{}{}", kAppPrefix, id));
  return found == table.app_versions().end() ? 0 : found->second;
}

Manifests::Manifests(Storage& storage, std::string_view id) : storage_(storage), folder_(flow_folder(id)) {}

std::string Manifests::manifest_path(int64_t version) const {
  return formatted("{}/{:020}.manifest", folder_, version);
}

std::string Manifests::snapshot_path(int64_t version) const {
  return formatted("{}/{:020}.snapshot", folder_, version);
}

std::string Manifests::part_path(const LedgerSnapshot& snapshot, uint64_t part) const {
  return formatted("{}/{:020}.{:016x}.{}.part", folder_, snapshot.version, snapshot.writer, part);
}

void Manifests::write(Manifest& manifest, const RunWriter& run) const {
  manifest.records = run.records();
  WireWriter head;
  do {
    const uint64_t bits = random_bits();
    manifest.mark.version =
        static_cast<int64_t>((batch_of(manifest.parent) + 1) << kNonceBits | bits >> (64 - kNonceBits));
    head.clear();
    head.number(manifest.mark.version);
    head.number(manifest.parent);
    head.fixed(bits);  // Makes the checksum this manifest's alone.
    head.text(manifest.table_id);
    head.number(manifest.records);
    write_source(head, manifest.source);
    write_note(head, manifest.note);
    head.number(static_cast<uint64_t>(manifest.source.kind));
    write_bookmark(head, manifest.bookmark);
  } while (!put_frames(storage_, manifest_path(manifest.mark.version),
                       {{FrameTag::manifest, head.view()}, {FrameTag::file_records, run.view()}}));
  manifest.mark.checksum = checksum(head.view());
}

Manifest Manifests::read(int64_t version) const {
  FrameReader file(storage_, manifest_path(version));
  const Buffer head = file.read(FrameTag::manifest);
  WireReader in(head.view());
  Manifest manifest;
  manifest.mark = {static_cast<int64_t>(in.number()), checksum(head.view())};
  manifest.parent = static_cast<int64_t>(in.number());
  if (manifest.mark.version != version || manifest.parent >= version) file.fail_damaged("belongs to another batch");
  in.fixed();
  manifest.table_id = in.text();
  manifest.records = in.number();
  manifest.source = read_source(in);
  manifest.note = read_note(in, file.format());
  if (file.format() == 1) return manifest;
  manifest.source.kind = static_cast<SourceKind>(in.number());
  manifest.bookmark = read_bookmark(in);
  return manifest;
}

Buffer Manifests::read_run(int64_t version) const {
  FrameReader file(storage_, manifest_path(version));
  file.read(FrameTag::manifest);
  return file.read(FrameTag::file_records);
}

void Manifests::write_part(const LedgerSnapshot& snapshot, uint64_t part, const RunWriter& run) const {
  const std::string path = part_path(snapshot, part);
  if (!put_frames(storage_, path, {{FrameTag::file_records, run.view()}})) fail_system("create", path, EEXIST);
}

bool Manifests::write_snapshot(const LedgerSnapshot& snapshot, const std::vector<BatchNote>& history) const {
  WireWriter head;
  head.number(snapshot.version);
  head.fixed(snapshot.writer);
  head.number(snapshot.parts);
  head.number(snapshot.records);
  WireWriter notes;
  for (const BatchNote& note : history) write_note(notes, note);
  return put_frames(storage_, snapshot_path(snapshot.version),
                    {{FrameTag::snapshot, head.view()}, {FrameTag::notes, notes.view()}});
}

std::optional<LedgerSnapshot> Manifests::find_snapshot(int64_t version) const {
  const std::string path = snapshot_path(version);
  if (!storage_.stat(path)) return std::nullopt;
  FrameReader file(storage_, path);
  const Buffer head = file.read(FrameTag::snapshot);
  WireReader in(head.view());
  const LedgerSnapshot snapshot{static_cast<int64_t>(in.number()), in.fixed(), in.number(), in.number()};
  if (snapshot.version != version) file.fail_damaged("belongs to another batch");
  return snapshot;
}

Buffer Manifests::read_part(const LedgerSnapshot& snapshot, uint64_t part) const {
  return FrameReader(storage_, part_path(snapshot, part)).read(FrameTag::file_records);
}

std::vector<BatchNote> Manifests::read_notes(const LedgerSnapshot& snapshot) const {
  FrameReader file(storage_, snapshot_path(snapshot.version));
  file.read(FrameTag::snapshot);
  const Buffer bytes = file.read(FrameTag::notes);
  std::vector<BatchNote> notes;
  for (WireReader in(bytes.view()); !in.done();) notes.push_back(read_note(in, file.format()));
  return notes;
}

ManifestChain Manifests::chain(int64_t head, ManifestMark from) const {
  ManifestChain walked;
  // Set at the newest snapshot. The walk goes on past it while `from` may still be reached, which is cheaper.
  std::optional<ManifestChain> from_snapshot;
  for (int64_t version = head; version != 0;) {
    const bool may_reach = from.version != 0 && batch_of(version) >= batch_of(from.version);
    if (from_snapshot && !(may_reach && storage_.stat(manifest_path(version)))) break;
    const Manifest manifest = read(version);
    if (manifest.mark == from) {
      walked.continues = true;
      break;
    }
    if (!from_snapshot) {
      if (const std::optional<LedgerSnapshot> snapshot = find_snapshot(version)) {
        from_snapshot = walked;
        from_snapshot->snapshot = snapshot;
      }
    }
    walked.changes.push_back(manifest.mark);
    walked.records += manifest.records;
    version = manifest.parent;
  }
  if (!walked.continues && from_snapshot) walked = std::move(*from_snapshot);
  std::ranges::reverse(walked.changes);
  return walked;
}

void Manifests::walk_history(int64_t head, const std::function<bool(BatchNote&)>& take) const {
  for (int64_t version = head; version != 0;) {
    if (const std::optional<LedgerSnapshot> snapshot = find_snapshot(version)) {
      std::vector<BatchNote> notes = read_notes(*snapshot);
      for (BatchNote& note : std::views::reverse(notes)) {
        if (!take(note)) break;
      }
      return;
    }
    Manifest manifest = read(version);
    if (!take(manifest.note)) return;
    version = manifest.parent;
  }
}

}  // namespace freshet
