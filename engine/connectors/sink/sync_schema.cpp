#include "engine/connectors/sink/sync_schema.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/delta/data_paths.h"
#include "engine/delta/merge/widening.h"
#include "engine/schema/changes.h"
#include "engine/schema/names.h"

namespace freshet {
namespace {

constexpr const char* kKeepingProperty = "freshet.sync.keeping";
constexpr const char* kKeyProperty = "freshet.sync.key";
constexpr const char* kSequenceProperty = "freshet.sync.sequence";
constexpr const char* kInactiveKey = "freshet.inactive";
/// As Keeping.
constexpr std::array<std::string_view, 4> kKeepingNames = {"", "current", "history", "append"};

constexpr std::string_view kStartColumn = "__START_AT";
constexpr std::string_view kEndColumn = "__END_AT";
constexpr std::string_view kCurrentColumn = "__CURRENT";
constexpr std::string_view kChangedAtColumn = "__CHANGED_AT";

/// The names that no column of the source gets.
std::vector<std::string_view> own_names(std::string_view keeping) {
  if (keeping == "history") return {kRescuedColumn, kStartColumn, kEndColumn, kCurrentColumn};
  if (keeping == "append") return {kRescuedColumn, kChangeColumn, kChangedAtColumn};
  return {kRescuedColumn};
}

bool is_among(const std::vector<std::string_view>& names, const Field& field) {
  return std::ranges::any_of(names, [&](std::string_view name) { return equals_ignoring_case(name, field.name); });
}

bool is_inactive(const Field& field) { return field.metadata.contains(kInactiveKey); }

std::optional<size_t> index_in(const Type& type, std::string_view name) {
  const Field* field = type.find(name);
  return field == nullptr ? std::nullopt : std::optional<size_t>(field - type.fields.data());
}

/// The source's NOT NULL is not the table's: a column may be dropped, and a value rescued.
Type with_nulls(Type type) {
  for (Field& field : type.fields) {
    field.nullable = type.kind != Kind::map || &field != type.fields.data();
    field.type = with_nulls(std::move(field.type));
  }
  return type;
}

class Evolver {
 public:
  Evolver(const SyncSchema& before, const SourceShape& shape, const SchemaTerms& terms)
      : before_(before), shape_(shape), terms_(terms), settings_(terms.job.settings), columns_(shape.columns) {}

  SyncSchema run() {
    after_ = {.type = before_.type, .ids = before_.ids, .stored_columns = before_.stored_columns};
    choose_key();
    for (const std::string_view name : own_) taken_.emplace(fold_case(name), 1);
    for (const Field& field : before_.type.fields) taken_.emplace(fold_case(field.name), 1);
    place_columns();
    add_own_columns();
    // As the log will give it back.
    if (after_.type != before_.type) after_.type = schema_from_json(schema_to_json(after_.type));
    assign_parts();
    for (const auto& [name, value] : after_.properties()) check_property(name, value);
    return std::move(after_);
  }

 private:
  [[noreturn]] void stop(std::string_view cause) const {
    fail(Exit::schema_changed, "{}. The table is as it was; to replace its rows with the source's, run: {}", cause,
         terms_.job.refresh_command);
  }

  void check_property(const std::string& name, std::string_view value) const {
    const auto stored = terms_.properties.find(name);
    if (stored == terms_.properties.end() || stored->second == value) return;
    const auto spelled = [&](std::string_view text) {
      if (name == kKeyProperty) return formatted("the key ({})", printable(text));
      if (name == kSequenceProperty)
        return "history by " + (text.empty() ? "the time of each change" : printable(text));
      return std::string(text == "append" ? "no key, or --scd append" : text == "history" ? "--scd 2" : "--scd 1");
    };
    stop(formatted("the table was synced with {}, and this sync has {}", spelled(stored->second), spelled(value)));
  }

  /// The shape's column of this name. Records may not have shown it yet.
  size_t source_column(const std::string& name, std::string_view role) {
    if (const auto index = index_in(columns_, name)) return *index;
    if (!shape_.is_complete) {
      columns_.fields.push_back({name});
      return columns_.fields.size() - 1;
    }
    if (before_.type.find(column_name(name)) != nullptr && !terms_.properties.empty()) {
      fail_dropped_column(name, role, terms_.job);
    }
    const std::string names = comma_list(columns_.fields, &Field::name);
    fail(Exit::usage, "the {} {} is not among the source's columns, which are {}", role, printable(name),
         excerpt(names, 400));
  }

  void choose_key() {
    for (const std::string& name : settings_.key.empty() ? shape_.key : settings_.key) {
      const size_t column = source_column(name, "key column");
      if (std::ranges::contains(key_, column)) continue;
      key_.push_back(column);
      after_.source_key.push_back(columns_.fields[column].name);
    }
    after_.is_key_unique = !shape_.key.empty() && std::ranges::all_of(shape_.key, [&](const std::string& name) {
      return std::ranges::contains(after_.source_key, name);
    });
    after_.is_key_unique |= !shape_.is_complete || shape_.repeats_keys;
    after_.repeats_keys = shape_.repeats_keys;
    if (!shape_.sequence.empty()) sequence_ = source_column(shape_.sequence, "cursor");

    const Keeping usual = key_.empty() ? Keeping::append : Keeping::current;
    after_.keeping = settings_.keeping == Keeping::automatic ? usual : settings_.keeping;
    const bool lacks_key = key_.empty() && after_.keeping != Keeping::append;
    if (lacks_key && terms_.properties.contains(kKeyProperty)) check_property(kKeyProperty, "");
    if (lacks_key) {
      fail(Exit::usage,
           "--scd needs a key, and {} has no primary key; name the columns that tell rows apart with --key",
           printable(settings_.from));
    }
    const std::string_view keeping = kKeepingNames[std::to_underlying(after_.keeping)];
    check_property(kKeepingProperty, keeping);
    own_ = own_names(keeping);
  }

  /// For each of the shape's columns, the table's of that name, or else of that name in another letter case.
  std::vector<std::optional<size_t>> matches() const {
    const std::vector<Field>& fields = before_.type.fields;
    std::vector<std::optional<size_t>> matches(columns_.fields.size());
    std::vector<bool> is_matched(fields.size());
    for (const bool is_exact : {true, false}) {
      const auto spelled = [&](const std::string& name) { return is_exact ? name : column_key(name); };
      std::unordered_map<std::string, size_t> free;
      for (size_t index = 0; index < fields.size(); ++index) {
        if (!is_matched[index] && !is_among(own_, fields[index]))
          free.emplace(spelled(source_name(fields[index])), index);
      }
      for (size_t column = 0; column < matches.size(); ++column) {
        const auto found = matches[column] ? free.end() : free.find(spelled(columns_.fields[column].name));
        if (found == free.end()) continue;
        matches[column] = found->second;
        is_matched[found->second] = true;
        free.erase(found);
      }
    }
    return matches;
  }

  void widen(Field& field, const Type& given) const {
    std::optional<Type> common = common_type(field.type, given);
    if (!common) {
      stop(formatted("the column {} is now {}, and the table has it as {}", printable(source_name(field)),
                     printable(type_text(given)), printable(type_text(field.type))));
    }
    field.type = std::move(*common);
  }

  /// A column that comes back has none of the values that the table kept, so those make way.
  void retire(Field& field) {
    if (std::ranges::contains(terms_.partition_columns, field.name)) {
      stop(formatted("the source dropped the partition column {}, and has added it again", printable(field.name)));
    }
    taken_.erase(fold_case(field.name));
    field = {named_field(field.name + "_inactive", taken_, {}).name, field.type, true, {{kInactiveKey, "true"}}};
  }

  /// New columns go before Freshet's own. Returns the index.
  size_t insert(Field field) {
    std::vector<Field>& fields = after_.type.fields;
    size_t index = fields.size();
    while (index > 0 && is_among(own_, fields[index - 1])) --index;
    if (const Field* old = terms_.replaced.find(field.name)) {
      field.nullable = old->nullable;
      if (source_name(*old) == source_name(field)) field.metadata = old->metadata;
      field.metadata.erase(kInactiveKey);
    }
    after_.ids.insert(after_.ids.begin() + static_cast<ptrdiff_t>(index), fields.size());
    fields.insert(fields.begin() + static_cast<ptrdiff_t>(index), std::move(field));
    return index;
  }

  void place_columns() {
    std::vector<std::optional<size_t>> places = matches();
    std::vector<Field>& fields = after_.type.fields;
    std::vector<bool> is_filled(fields.size());
    for (std::optional<size_t>& place : places) {
      if (place && is_inactive(fields[*place])) retire(fields[*std::exchange(place, std::nullopt)]);
      if (place) is_filled[*place] = true;
    }
    for (size_t index = 0; index < fields.size() && shape_.is_complete; ++index) {
      if (!is_filled[index] && !is_among(own_, fields[index])) fields[index].metadata[kInactiveKey] = "true";
    }
    std::unordered_set<std::string> reserved;
    for (const Field& column : columns_.fields) reserved.insert(column_key(column.name));
    for (size_t column = 0; column < places.size(); ++column) {
      const Type& source = after_.source_types.emplace_back(with_column_names(columns_.fields[column].type));
      const Type type = with_nulls(table_schema(source, nullptr, false));
      if (places[column]) {
        widen(fields[*places[column]], type);
      } else {
        Field field = named_field(columns_.fields[column].name, taken_, reserved);
        field.type = type;
        places[column] = insert(std::move(field));
      }
      after_.places.push_back(*places[column]);
    }
    after_.source_types.resize(shape_.columns.fields.size());
  }

  void add_own_column(std::string_view name, const Type& type) {
    if (const auto index = index_in(after_.type, name)) return widen(after_.type.fields[*index], type);
    std::vector<Field>& fields = after_.type.fields;
    const bool ends_with_rescue = !fields.empty() && fields.back().name == kRescuedColumn;
    after_.ids.insert(after_.ids.end() - (ends_with_rescue ? 1 : 0), fields.size());
    fields.insert(fields.end() - (ends_with_rescue ? 1 : 0), Field{std::string(name), type});
  }

  void add_own_columns() {
    if (after_.keeping == Keeping::history) {
      const Field order =
          sequence_ ? after_.type.fields[after_.places[*sequence_]] : Field{"", Type::of(Kind::timestamp)};
      check_property(kSequenceProperty, order.name);
      add_own_column(kStartColumn, order.type);
      add_own_column(kEndColumn, order.type);
      add_own_column(kCurrentColumn, Type::of(Kind::boolean));
      for (const std::string_view name : {kStartColumn, kEndColumn}) {
        if (after_.type.find(name)->type.scalar() == order.type.scalar()) continue;
        stop(formatted("{} is not {}, the type that orders the history", name, type_text(order.type)));
      }
    }
    if (after_.keeping == Keeping::append &&
        (terms_.adds_marks || !settings_.deleted_when.empty() || after_.type.find(kChangeColumn) != nullptr)) {
      add_own_column(kChangeColumn, Type::of(Kind::string));
      add_own_column(kChangedAtColumn, Type::of(Kind::timestamp));
    }
    if (terms_.adds_rescue_column || after_.type.find(kRescuedColumn) != nullptr) {
      add_own_column(kRescuedColumn, Type::of(Kind::string));
    }
  }

  size_t ordering_column(size_t source_column) const {
    const size_t place = after_.places[source_column];
    if (!is_nested(after_.kind_of(place))) return place;
    fail(Exit::usage, "{} is {}, and cannot be a key or a cursor; name other columns with --key or --cursor",
         printable(after_.name_of(place)), printable(type_text(after_.type.fields[place].type)));
  }

  /// The table's column that the user means, if there is one.
  std::optional<size_t> named_column(const std::string& name) const {
    const auto source = index_in(columns_, name);
    return source ? after_.places[*source] : index_in(after_.type, column_name(name));
  }

  void assign_parts() {
    const Type& type = after_.type;
    for (const size_t column : key_) after_.key.push_back(ordering_column(column));
    for (const std::string& name : shape_.key) {
      if (const auto column = named_column(name); column && !after_.is_key_unique)
        after_.primary_key.push_back(*column);
    }
    if (sequence_) after_.sequence = ordering_column(*sequence_);
    after_.needs_old_rows = !settings_.deleted_when.empty() && after_.keeping != Keeping::append &&
                            !after_.is_key_unique && after_.primary_key.empty() && !sequence_;
    for (const std::string& name : terms_.partition_columns) {
      const auto column = before_.stored_columns > 0 ? index_in(type, name) : named_column(name);
      if (!column)
        fail(Exit::usage, "cannot partition by {}: there is no such column; check the name", printable(name));
      check_partition_type(type.fields[*column]);
      after_.partition.push_back(*column);
    }
    after_.rescued = index_in(type, kRescuedColumn);
    for (size_t index = 0; index < type.fields.size(); ++index) {
      if (is_among(own_, type.fields[index]) && index != after_.rescued) continue;
      (is_inactive(type.fields[index]) ? after_.inactive : after_.active).push_back(index);
    }
    for (const size_t column : after_.active) {
      const bool is_new =
          !after_.is_stored(column) || std::ranges::contains(terms_.new_columns, source_name(type.fields[column]));
      if (is_new && after_.stored_columns > 0) after_.gained.push_back(column);
    }
    if (settings_.tracked.empty()) after_.tracked = after_.active;
    for (const std::string& name : settings_.tracked) {
      const auto column = named_column(name);
      if (!column && shape_.is_complete) source_column(name, "tracked column");
      if (column && std::ranges::contains(after_.active, *column)) after_.tracked.push_back(*column);
    }
    if (after_.keeping == Keeping::history) {
      after_.start = *index_in(type, kStartColumn);
      after_.end = *index_in(type, kEndColumn);
      after_.current = *index_in(type, kCurrentColumn);
    }
    if (const auto change = index_in(type, kChangeColumn); change && after_.keeping == Keeping::append) {
      after_.marks = SyncSchema::Marks{*change, *index_in(type, kChangedAtColumn)};
    }
    after_.places.resize(shape_.columns.fields.size());
  }

  const SyncSchema& before_;
  const SourceShape& shape_;
  const SchemaTerms& terms_;
  const SyncSettings& settings_;
  /// The shape's columns, and after them any of the key and the sequence that it lacks.
  Type columns_;
  std::vector<size_t> key_;
  std::optional<size_t> sequence_;
  std::vector<std::string_view> own_;
  TakenNames taken_;
  SyncSchema after_;
};

}  // namespace

SyncSchema SyncSchema::of(Type stored) {
  const size_t columns = stored.fields.size();
  SyncSchema schema{.type = std::move(stored), .ids = std::vector<uint32_t>(columns), .stored_columns = columns};
  std::ranges::iota(schema.ids, 0);
  return schema;
}

std::map<std::string, std::string> SyncSchema::properties() const {
  std::map<std::string, std::string> properties;
  properties[kKeepingProperty] = kKeepingNames[std::to_underlying(keeping)];
  if (keeping == Keeping::append) return properties;
  std::vector<std::string> names;
  names.reserve(key.size());
  for (const size_t column : key) names.push_back(name_of(column));
  std::ranges::sort(names);
  for (const std::string& name : names) properties[kKeyProperty] += (&name == names.data() ? "" : ",") + name;
  if (keeping == Keeping::history) properties[kSequenceProperty] = sequence ? name_of(*sequence) : "";
  return properties;
}

SyncSchema evolved(const SyncSchema& before, const SourceShape& shape, const SchemaTerms& terms) {
  return Evolver(before, shape, terms).run();
}

void fail_dropped_column(std::string_view name, std::string_view role, const ConnectorJob& job) {
  fail(Exit::schema_changed,
       "the source has dropped the {} {}. The table is as it was; to replace its rows with the source's, name another "
       "in: {}",
       role, printable(name), job.refresh_command);
}

std::vector<SchemaChange> changes_from(const Type& stored, const SyncSchema& after) {
  std::vector<SchemaChange> changes;
  for (const size_t column : after.inactive) {
    const Field* old = after.is_stored(column) ? &stored.fields[after.ids[column]] : nullptr;
    if (old != nullptr && !is_inactive(*old)) changes.push_back({path_text({old->name}), type_text(old->type), ""});
  }
  for (const size_t column : after.active) {
    const std::string now = type_text(after.type.fields[column].type);
    const std::string before = after.is_stored(column) ? type_text(stored.fields[after.ids[column]].type) : "";
    if (column != after.rescued && now != before) changes.push_back({path_text({after.name_of(column)}), before, now});
  }
  return changes;
}

Type source_columns(const Type& stored, const std::map<std::string, std::string>& properties) {
  const auto keeping = properties.find(kKeepingProperty);
  const std::vector<std::string_view> own = own_names(keeping == properties.end() ? "" : keeping->second);
  Type columns = Type::structure({});
  for (const Field& field : stored.fields) {
    if (!is_among(own, field) && !is_inactive(field)) columns.fields.push_back({source_name(field), field.type});
  }
  return columns;
}

}  // namespace freshet
