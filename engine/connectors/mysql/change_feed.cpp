#include "engine/connectors/mysql/change_feed.h"

#include <mysql.h>

#include <algorithm>

#include "engine/connectors/mysql/binary_json.h"
#include "engine/connectors/mysql/statement.h"

namespace freshet::mysql {
namespace {

/// The server gives a table a new id whenever it opens it anew.
constexpr size_t kMostMaps = 256;
constexpr std::string_view kPartialImages = "a session with a binlog_row_image other than FULL changed it";

/// The servers' own: behind indexes on expressions and on long values, and the key that MySQL may make and not show.
bool is_hidden(const LoggedColumn& column) {
  return column.name.starts_with("!hidden!") || column.name.starts_with("DB_ROW_HASH_") ||
         (column.is_key && column.name == "my_row_id");
}

}  // namespace

ChangeFeed::ChangeFeed(Connection& control, const ServerFacts& server, const Watched& watched, CaptureState& state,
                       ChangeSink& sink)
    : control_(control),
      server_(server),
      watched_(watched),
      state_(state),
      sink_(sink),
      charsets_(control.job()),
      values_(charsets_) {}

void ChangeFeed::begin(int64_t time_us) {
  source_time_us_ = time_us;
  has_time_ = false;
  news_.has_begun = true;
  if (mapped_.size() < kMostMaps) return;
  mapped_.clear();
  adopted_ = nullptr;
}

int64_t ChangeFeed::time_us() {
  news_.has_changed = true;
  return std::exchange(has_time_, true) ? state_.clock.last_us() : state_.clock.next(source_time_us_);
}

void ChangeFeed::doubt(std::string_view cause) {
  news_.has_changed = true;
  if (state_.doubt.empty()) state_.doubt = cause;
}

void ChangeFeed::note_rollback() {
  if (!state_.storing.is_transactional) doubt("a transaction was rolled back, which its engine cannot do");
}

void ChangeFeed::note_crash() {
  if (!state_.storing.is_transactional || !server_.survives_crashes) {
    doubt("the server crashed, and its binary log may lack changes that the table kept");
  }
}

void ChangeFeed::describe(const SourceTable& table) {
  adopted_ = nullptr;
  if (rows_ && table == state_.table) return;
  flush();
  sink_.describe(table.shape());
  news_.has_changed |= table != state_.table;
  state_.take_table(table);
  rows_.emplace(table, charsets_);
  key_.clear();
  for (const std::string& name : sink_.key()) {
    if (const SourceColumn* column = table.find(name)) key_.push_back(column - table.columns.data());
  }
}

void ChangeFeed::flush() {
  if (rows_) rows_->flush([&](Changes& changes) { sink_.add(changes); });
}

void ChangeFeed::take(const Event& event) {
  if (event.type == EventType::table_map) return take_map(event);
  event.has_rows() ? take_rows(event) : take_statement(event);
}

void ChangeFeed::take_statement(const Event& event) {
  const Effect effect = effect_of(LoggedStatement(event, inflated_), watched_, charsets_);
  if (effect.kind == Effect::unknown) doubt(effect.cause);
  if (effect.kind == Effect::truncates) {
    flush();
    sink_.truncate(time_us());
  }
  news_.was_reshaped |= effect.kind == Effect::reshapes;
  for (const std::string& name : effect.added) {
    if (state_.table.find(name) != nullptr) doubt("a column was dropped and added again");
  }
}

void ChangeFeed::take_map(const Event& event) {
  const MappedTable table(event.body);
  Mapped& mapped = mapped_[table.id];
  mapped.is_ours = watched_.is_ours(table.schema, table.table);
  const Cascade* cascade = watched_.cascade_from(table.schema, table.table);
  cascade == nullptr ? mapped.cascade.reset() : void(mapped.cascade = *cascade);
  if (mapped.layout == table.layout) return;
  mapped.map = TableMap(table.layout, control_.is_mariadb());
  mapped.layout = table.layout;
  adopted_ = nullptr;
}

SourceColumn ChangeFeed::column_of(const LoggedColumn& logged, std::optional<SourceTable>& catalog) {
  SourceColumn column = source_column(logged, charsets_);
  if (!control_.is_mariadb() || logged.type != MYSQL_TYPE_STRING || column.form != Form::binary ||
      (logged.size != 4 && logged.size != 16)) {
    return column;
  }
  // Only the catalog tells a UUID or an address from a BINARY.
  const auto is_typed = [&](const SourceColumn* known) {
    return known != nullptr && (known->form == Form::uuid || known->form == Form::inet) && known->size == logged.size;
  };
  const SourceColumn* known = state_.table.find(logged.name);
  if (!is_typed(known) && (known == nullptr || known->form != Form::binary)) {
    if (!catalog) catalog = read_table(control_, watched_.ours);
    known = catalog->find(logged.name);
  }
  if (is_typed(known)) column.form = known->form, column.size = known->size;
  return column;
}

/// Makes the map's columns the writer's. Returns false if they lack the key, or it may no longer be unique.
bool ChangeFeed::adopt(const Mapped& mapped) {
  if (adopted_ == &mapped) return true;
  SourceTable table{.key = state_.table.key};
  std::optional<SourceTable> catalog;
  std::vector<size_t> places;
  std::vector<std::string> logged_key;
  for (const LoggedColumn& logged : mapped.map.columns) {
    if (logged.is_key) logged_key.push_back(logged.name);
    if (is_hidden(logged) && state_.table.find(logged.name) == nullptr) continue;
    table.columns.push_back(column_of(logged, catalog));
    places.push_back(&logged - mapped.map.columns.data());
  }
  for (std::string& name : table.key) {
    const SourceColumn* column = table.find(name);
    if (column == nullptr) return false;
    name = column->name;
  }
  const bool merges_by_key = !key_.empty() && control_.job().settings.key.empty();
  if (merges_by_key && !std::ranges::is_permutation(table.key, logged_key)) return false;
  describe(table);
  places_ = std::move(places);
  adopted_ = &mapped;
  return true;
}

void ChangeFeed::check_cascade(const Mapped& parent) {
  if (event_.kind() == ChangeKind::insert || event_.skips_foreign_keys()) return;
  constexpr std::string_view kCause = "a foreign key may have changed its rows, which the server does not log";
  const Cascade& cascade = *parent.cascade;
  if (event_.kind() == ChangeKind::remove) return cascade.on_delete ? doubt(kCause) : void();
  if (cascade.on_update_of.empty()) return;
  if (!parent.map.obstacle.empty() || !event_.is_full()) return doubt(kCause);
  std::vector<size_t> places;
  for (size_t place = 0; place < parent.map.columns.size(); ++place) {
    if (std::ranges::contains(cascade.on_update_of, fold_case(parent.map.columns[place].name))) places.push_back(place);
  }
  while (event_.next() > 0) {
    for (const size_t place : places) {
      if (!is_same(event_.before()[place], event_.after()[place])) return doubt(kCause);
    }
  }
}

void ChangeFeed::take_rows(const Event& event) {
  const auto found = mapped_.find(RowEvent::table_id(event));
  if (found == mapped_.end()) fail_malformed();
  const Mapped& mapped = found->second;
  const TableMap& map = mapped.map;
  if (mapped.cascade) {
    event_.open(event, map);
    check_cascade(mapped);
  }
  if (!mapped.is_ours) return;
  if (!map.obstacle.empty()) return doubt(map.obstacle);
  event_.open(event, map);
  if (!event_.is_full()) return doubt(kPartialImages);
  if (!adopt(mapped)) return doubt("its primary key changed");

  const auto is_moved = [&](size_t index) {
    return !is_same(event_.before()[places_[index]], event_.after()[places_[index]]);
  };
  while (const size_t bytes = event_.next()) {
    // Without a key, only the old row says which one was updated.
    if (event_.kind() == ChangeKind::update && (key_.empty() || std::ranges::any_of(key_, is_moved))) {
      add_row(map, ChangeKind::remove, 0);
      if (!key_.empty()) rows_->changes().moved.push_back(rows_->changes().rows.length);
    } else if (event_.kind() == ChangeKind::update && sink_.wants_old_rows()) {
      add_row(map, ChangeKind::old_row, bytes / 2);
    }
    add_row(map, event_.kind(), bytes);
    if (rows_->is_full()) flush();
  }
}

void ChangeFeed::add_row(const TableMap& map, ChangeKind kind, size_t bytes) {
  RowWriter& rows = *rows_;
  const bool is_old = kind == ChangeKind::remove || kind == ChangeKind::old_row;
  const RowImage& image = is_old ? event_.before() : event_.after();
  const bool has_edits = !is_old && !event_.edited().empty();
  for (size_t index = 0; const size_t place : places_) {
    if (has_edits && std::ranges::contains(event_.edited(), place) && !is_null(image[place])) {
      edited_.clear();
      if (append_edited_json_text(edited_, event_.before()[place], image[place])) {
        rows.bytes(index, edited_);
      } else {
        values_.write(rows, index, map.columns[place], event_.before()[place]);
        doubt("an update of part of a JSON value did not fit it");
      }
    } else {
      values_.write(rows, index, map.columns[place], image[place]);
    }
    ++index;
  }
  rows.changes().kinds.push_back(kind);
  rows.changes().time_us.push_back(time_us());
  rows.end_row(bytes);
}

}  // namespace freshet::mysql
