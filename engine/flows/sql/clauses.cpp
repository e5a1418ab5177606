#include "engine/flows/sql/clauses.h"

#include "engine/base/text.h"
#include "engine/flows/catalog/full_name.h"
#include "engine/flows/option_table.h"

namespace freshet::sql {
namespace {

bool is_backticked(const Syntax& name) { return name.source.starts_with('`'); }

std::string dotted(const Syntax& path) {
  std::string text;
  for (const Syntax& part : path.children) text += (text.empty() ? "" : ".") + part.text;
  return text;
}

/// The select list as text, under other names if there are any.
std::string select_text(const Syntax& select, const std::vector<std::string>& names) {
  if (names.empty()) return std::string(select.source);
  std::string text;
  for (size_t index = 0; index < names.size(); ++index) {
    const Syntax& item = select.children[index];
    const size_t size = item.children.size() > 1 ? item.children.back().offset - item.offset : item.source.size();
    const std::string_view value = item.source.substr(0, size);
    // An alias that is replaced leaves its AS, if it had one.
    text += formatted("{}{} `", index == 0 ? "" : ", ", value);
    for (const char c : names[index]) text.append(c == '`' ? 2 : 1, c);
    text += '`';
  }
  return text;
}

}  // namespace

std::string location_of(const Syntax& string) {
  const std::string& location = string.text;
  if (location.empty() || location.contains('\0')) fail_at(string.offset, "this is no path");
  if (location.starts_with("dbfs:")) fail_at(string.offset, "dbfs: is not supported: give a folder, or a store's URL");
  const size_t scheme = location.find("://");
  if (scheme == std::string::npos) return location;
  const std::string_view rest = std::string_view(location).substr(scheme + 3);
  const bool has_password = rest.contains('@') && rest.find(':') < std::min(rest.find('@'), rest.find('/'));
  const std::string query = fold_case(rest.substr(std::min(rest.find('?'), rest.size())));
  if (has_password || query.contains("sig=") || query.contains("signature=")) {
    fail_at(string.offset, "a location may not hold a credential: Freshet takes those from each cloud SDK's own chain");
  }
  return location;
}

std::optional<std::string> catalog_name(const Syntax& table) {
  const Syntax& last = table.children.back();
  const bool follows_delta = table.children.size() == 2 && equals_ignoring_case(table.children.front().text, "delta");
  if (last.tag == "string" || (is_backticked(last) && (table.children.size() == 1 || follows_delta)))
    return std::nullopt;
  return fold_case(dotted(table));
}

bool is_unity_name(const Syntax& table, const Catalog& catalog) {
  return table.children.size() == 3 && !catalog_url(catalog.unity).empty();
}

std::string folder_of(const Syntax& string, const Catalog& catalog) {
  const std::string location = location_of(string);
  return parse_full_name(location) && !catalog_url(catalog.unity).empty() ? "./" + location : location;
}

std::string given_table(const Syntax& table, const Catalog& catalog) {
  const std::optional<std::string> name = catalog_name(table);
  const Syntax& last = table.children.back();
  if (!name) return table.children.size() == 1 ? location_of(last) : folder_of(last, catalog);
  if (is_unity_name(table, catalog)) {
    const std::string quoted = formatted("`{}`.`{}`.`{}`", table.children[0].text, table.children[1].text, last.text);
    if (parse_full_name(quoted)) return formatted("{}{}", kCatalogScheme, quoted);
    fail_at(table.offset, "no part of a name in the catalog holds a period, a space, a slash or a backtick");
  }
  if (const auto known = catalog.declared.find(*name); known != catalog.declared.end()) return known->second;
  fail_at(table.offset, "{}, or give the table's folder, as delta.`path/to/table`",
          catalog_url(catalog.unity).empty() ? "there is no catalog to look this name up in: give --catalog URL"
                                             : "a name in the catalog has three parts: write catalog.schema.table");
}

uint64_t count_of(const Syntax& number, uint64_t least) {
  return placing(number.offset, InnerPlace::dropped,
                 [&] { return parse_value(ValueKind::count, number.text).within(least); });
}

void refuse_repeats(const Syntax& statement, std::initializer_list<std::string_view> tags) {
  for (const Syntax& clause : statement.children) {
    if (std::ranges::contains(tags, clause.tag) && statement.find(clause.tag) != &clause) {
      fail_at(clause.offset, "{} is given twice", clause.tag);
    }
  }
}

std::vector<Setting> settings_in(const Syntax* clause) {
  std::vector<Setting> settings;
  if (clause == nullptr) return settings;
  for (const Syntax& option : clause->children) {
    if (option.tag != "option") continue;
    const Syntax& key = option.children.front();
    const Syntax& value = option.children.back();
    settings.push_back({key.tag == "path" ? dotted(key) : key.text,
                        value.tag == "negative" ? "-" + value.children.front().text : value.text, option.offset});
  }
  return settings;
}

OptionValue LoadOptions::add(const Setting& setting) {
  return placing(setting.offset, InnerPlace::dropped, [&] {
    // Databricks' page on BY POSITION spells it so.
    const std::string key = equals_ignoring_case(setting.key, "headers") ? "header" : setting.key;
    const std::string_view flag = option_named(key).flag;
    if (flag == "on-alert") fail("on-alert runs a command, so only the command line may give it");
    if (is_catalog_option(key)) fail("{} is for the command line, which says where a token may go", flag);
    // Files' columns are always merged, which loses nothing that `false` would keep.
    if (equals_ignoring_case(key, "mergeSchema")) return parse_value(ValueKind::boolean, setting.value);
    OptionValue value = checked_option(key, setting.value);
    given_.emplace_back(key, setting.value);
    return value;
  });
}

LoadSettings LoadOptions::settings(const Syntax* select, const std::vector<std::string>& names) {
  // The options hold the query's text for `reload`. The settings get it as it stands in the script, for errors.
  Query query;
  if (!selects_all(select)) {
    imply("selectList", select_text(*select, names));
    query.select = select_list_of(*select);
    for (size_t index = 0; index < names.size(); ++index) query.select[index].name = names[index];
  }
  if (const Syntax* where = statement_.find("where")) {
    imply("rowFilter", std::string(where->source.substr(std::string_view("WHERE").size())));
    query.where = expression_of(where->children.front());
  }
  for (const Syntax& member : statement_.children) {
    if (member.tag != "expect") continue;
    imply("expectation", std::string(member.source));
    query.expectations.push_back(expectation_of(member));
  }
  if (const Syntax* format = statement_.find("FILEFORMAT")) {
    add({"format", format->children.front().text, format->children.front().offset});
  }
  LoadSettings settings =
      placing(statement_.offset, InnerPlace::dropped, [&] { return settings_from(given_, defaults_); });
  Query& given = settings.statement.query;
  if (query.reshapes()) given.select = std::move(query.select);
  if (query.where) given.where = std::move(query.where);
  if (!query.expectations.empty()) given.expectations = std::move(query.expectations);
  settings.source = location_of(statement_.find("source")->children.front());
  return settings;
}

bool selects_all(const Syntax* select) { return select == nullptr || select->source == "*"; }

RowCondition expectation_of(const Syntax& syntax) {
  using enum RowCondition::Penalty;
  const Syntax& condition = *syntax.find("condition");
  return {formatted("the expectation {} ({})", printable(syntax.children.front().text), excerpt(condition.source, 200)),
          expression_of(condition.children.front()),
          syntax.find("DROP ROW") != nullptr      ? drop
          : syntax.find("FAIL UPDATE") != nullptr ? fail
                                                  : count};
}

}  // namespace freshet::sql
