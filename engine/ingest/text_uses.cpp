#include "engine/ingest/text_uses.h"

#include <algorithm>
#include <array>
#include <map>

#include "engine/base/text.h"
#include "engine/schema/names.h"

namespace freshet {
namespace {

using Form = Expression::Form;

/// The functions that take nothing but text, and those that take it first.
constexpr auto kTextFunctions = std::to_array<std::string_view>(
    {"contains", "endswith",   "ilike", "instr",  "like",  "regexp",      "regexp_like",      "replace",
     "rlike",    "startswith", "upper", "lower",  "ucase", "lcase",       "initcap",          "trim",
     "ltrim",    "rtrim",      "btrim", "length", "len",   "char_length", "character_length", "octet_length",
     "md5",      "sha",        "sha1",  "string"});
constexpr auto kTextFirstFunctions =
    std::to_array<std::string_view>({"left", "right", "lpad", "rpad", "repeat", "regexp_extract", "regexp_replace",
                                     "sha2", "split", "split_part", "substr", "substring", "substring_index"});
/// These take arrays too, which only CSV is sure not to have.
constexpr auto kJoiningFunctions = std::to_array<std::string_view>({"||", "concat", "concat_ws", "reverse"});
constexpr auto kPatternFunctions = std::to_array<std::string_view>(
    {"to_date", "to_timestamp", "try_to_date", "try_to_timestamp", "unix_timestamp", "to_unix_timestamp"});
constexpr auto kEqualities = std::to_array<std::string_view>({"=", "==", "<>", "!=", "<=>", "in", "is distinct from"});
constexpr auto kNullTests = std::to_array<std::string_view>({"is null", "isnull", "isnotnull"});

/// Whether it is a string that could be no number, date or boolean.
bool is_word(const Expression& value) {
  return value.form == Form::string && !equals_ignoring_case(value.text, "true") &&
         !equals_ignoring_case(value.text, "false") &&
         (value.text.find_first_of("0123456789") == std::string::npos ||
          value.text.find_first_not_of("0123456789+-.: TZ") != std::string::npos);
}

/// Whether the call may give this argument as its result.
bool is_choice(const Expression& call, size_t index) {
  const std::string& name = call.text;
  const bool is_last = index + 1 == call.arguments.size();
  if (name == "case" || name == "if" || name == "iff") return index % 2 == 1 || is_last;
  if (name == "case of") return index > 0 && (index % 2 == 0 || is_last);
  return name == "coalesce" || name == "nvl" || name == "ifnull" || name == "nullif" || (name == "nvl2" && index > 0);
}

/// How a column or field is used.
struct TextUse {
  std::string name;
  bool as_text = false;
  bool as_other = false;
  /// By column_key.
  std::map<std::string, TextUse> fields;
};

class Uses {
 public:
  explicit Uses(FormatName format) : is_csv_(format == FormatName::csv) {}

  void note(const Expression& value, bool as_text) {
    if (TextUse* use = use_of(value)) {
      (as_text ? use->as_text : use->as_other) = true;
    } else if (value.form == Form::call) {
      note_call(value, as_text);
    } else {
      for (const Expression& argument : value.arguments) note(argument, value.type.kind == Kind::string);
    }
  }

  Type type() const { return fields_of(top_); }

 private:
  /// Null unless it is a column, or a field in one.
  TextUse* use_of(const Expression& value) {
    TextUse* parent = value.form == Form::column  ? &top_
                      : value.form == Form::field ? use_of(value.arguments[0])
                                                  : nullptr;
    return parent == nullptr ? nullptr : &parent->fields.try_emplace(column_key(value.text), value.text).first->second;
  }

  void note_call(const Expression& call, bool as_text) {
    const auto is_among = [&](const auto& names) { return std::ranges::contains(names, call.text); };
    const std::vector<Expression>& arguments = call.arguments;
    const bool takes_text = is_among(kTextFunctions) || (is_csv_ && is_among(kJoiningFunctions)) ||
                            (is_among(kEqualities) && std::ranges::any_of(arguments, is_word));
    const bool takes_text_first =
        is_among(kTextFirstFunctions) || (arguments.size() == 2 && is_among(kPatternFunctions));
    bool has_number = false;
    for (size_t index = 0; index < arguments.size(); ++index) {
      as_text |= is_choice(call, index) && is_word(arguments[index]);
      has_number |= is_choice(call, index) && arguments[index].form == Form::number;
    }
    for (size_t index = 0; index < arguments.size(); ++index) {
      // Any type tells whether there is a value.
      if (is_among(kNullTests) && use_of(arguments[index]) != nullptr) continue;
      note(arguments[index],
           takes_text || (index == 0 && takes_text_first) || (as_text && !has_number && is_choice(call, index)));
    }
  }

  Type type_for(const TextUse& use) const {
    if (use.as_other || (use.as_text && !use.fields.empty())) return {};
    if (use.as_text) return Type::of(Kind::string);
    // A value of which no text is wanted may be an array of structs, or a map.
    const Type type = is_csv_ ? Type() : fields_of(use);
    return std::ranges::any_of(type.fields, [](const Field& field) { return field.type.kind != Kind::null; }) ? type
                                                                                                              : Type();
  }

  Type fields_of(const TextUse& parent) const {
    Type type = Type::structure({});
    for (const auto& [key, use] : parent.fields) type.fields.push_back({column_name(use.name), type_for(use)});
    return type;
  }

  bool is_csv_;
  TextUse top_;
};

}  // namespace

Type text_types(const Query& query, FormatName format, const Type& table) {
  Uses uses(format);
  if (format != FormatName::csv && format != FormatName::json && format != FormatName::xml) return uses.type();
  if (query.where) uses.note(*query.where, false);
  for (const SelectItem& item : query.select) {
    const Field* stored = item.is_star() ? nullptr : field_named(table, item.name);
    if (item.value)
      uses.note(*item.value, stored != nullptr && stored->type.kind == Kind::string && !stored->type.untyped);
  }
  return uses.type();
}

}  // namespace freshet
